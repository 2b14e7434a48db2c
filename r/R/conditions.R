# The package's errors. The compiled code raises its own through fail() too.

fail <- function(message, class = "oarlock_error") {
  stop(errorCondition(message, class = unique(c(class, "oarlock_error"))))
}

refuse <- function(...) {
  fail(paste0(...), "oarlock_input_error")
}

check_switch <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) refuse(name, " must be TRUE or FALSE")
  value
}
