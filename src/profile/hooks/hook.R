# Times R's garbage collector for `oarlock run --profile`. R loads the file that R_TESTS names even
# under --vanilla. Forked workers end without running any handler, so the total is written as it
# grows, by a finalizer that the collector itself sets off.
invisible(local(envir = new.env(parent = baseenv()), {
  folder <- Sys.getenv("OARLOCK_PROFILE_FOLDER")
  owner <- Sys.getpid()
  inherited <- seen <- written <- gc.time(TRUE)[[3]]

  leave <- function(name, seconds) {
    ignore <- function(condition) NULL
    tryCatch(writeBin(seconds, file.path(folder, name)), error = ignore, warning = ignore)
  }

  after_collection <- function(token) {
    if (Sys.getpid() != owner) {
      owner <<- Sys.getpid()
      inherited <<- written <<- seen
    }
    seen <<- gc.time()[[3]]
    if (seen - written >= 0.02) {
      written <<- seen
      leave(paste0("gc-", owner), seen - inherited)
    }
    await_collection()
  }

  # R loses a finalizer that another has registered, unless a live one comes before that other in
  # its list. The newest comes first.
  guard <- NULL
  await_collection <- function() {
    reg.finalizer(new.env(), after_collection)
    guard <<- new.env()
    reg.finalizer(guard, identity)
  }

  if (nzchar(folder)) {
    leave("hooked-r", 0)
    # No event has this name. It only keeps the guard reachable, out of the user's sight.
    setHook("oarlock-profile", await_collection)
    await_collection()
  }
}))
