-- The options for code review.

return {}
