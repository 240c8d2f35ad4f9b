require("vantage.commands").register()
