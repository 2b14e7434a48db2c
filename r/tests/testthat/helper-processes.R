local_workers <- function(count = 2, envir = parent.frame()) {
  workers <- parallel::makeCluster(count, master = "127.0.0.1")
  withr::defer(parallel::stopCluster(workers), envir)
  workers
}

# Without its environment, which would take the test's variables to a worker.
alone <- function(f) {
  environment(f) <- globalenv()
  f
}

status_bytes <- alone(function(key) {
  line <- grep(paste0("^", key, ":"), readLines("/proc/self/status"), value = TRUE)
  1024 * as.numeric(gsub("[^0-9]", "", line))
})

# Runs `work` in another R, sends that Ctrl-C once it has worked a while, and returns what it then
# gives: whether it met an interrupt, and the value of `afterwards`.
interrupted <- function(prepare, work, afterwards, ...) {
  child <- callr::r_bg(args = list(alone(prepare), alone(work), alone(afterwards), list(...)),
    function(prepare, work, afterwards, arguments) {
      state <- do.call(prepare, arguments)
      cat("ready\n")
      flush(stdout())
      list(tryCatch(work(state), interrupt = function(condition) "interrupt"), afterwards(state))
    }
  )
  on.exit(child$kill())
  while (child$is_alive() && length(child$read_output_lines()) == 0) Sys.sleep(0.02)
  Sys.sleep(0.3)
  child$interrupt()
  child$wait(60000)
  child$get_result()
}
