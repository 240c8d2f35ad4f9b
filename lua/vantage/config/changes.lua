-- The options for hunks and approvals.

return {}
