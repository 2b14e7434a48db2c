# How many threads this process should use, which depends on whether it is one of several workers.

available_cores <- function() {
  .Call(C_available_cores)
}

.onLoad <- function(...) {
  is_fork <- isNamespaceLoaded("parallel") && asNamespace("parallel")$isChild()
  is_socket_worker <- any(grepl("workRSOCK", commandArgs(), fixed = TRUE))
  .Call(C_set_role, is_fork, is_socket_worker)
  reg.finalizer(topenv(), function(namespace) .Call(C_end_team), onexit = TRUE)
}
