# Measures R for `oarlock run --profile`. R loads the file that R_TESTS names even under --vanilla.

# Times the garbage collector. Forked workers end without running any handler, so the total is
# written as it grows, by a finalizer that the collector itself sets off.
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

# Samples the stack with Rprof, until the program calls Rprof itself.
invisible(local(envir = new.env(parent = baseenv()), {
  folder <- normalizePath(Sys.getenv("OARLOCK_PROFILE_FOLDER"), mustWork = FALSE)
  own_file <- function() file.path(folder, paste0("stacks-r-", Sys.getpid()))
  cpu_seconds <- function() sum(proc.time()[1:2])
  started <- 0

  # Starting again also writes what R has buffered.
  start <- function() {
    started <<- cpu_seconds()
    if (file.access(folder, 2) != 0) return()
    utils::Rprof(
      own_file(), append = TRUE, interval = 0.01, line.profiling = TRUE, numfiles = 1000L,
      bufsize = 100000L
    )
  }

  is_ours <- function() {
    own_file() %in% Sys.readlink(list.files("/proc/self/fd", full.names = TRUE))
  }

  # A fork loses the timer, and a worker may be killed once it has sent its result.
  follow_workers <- function(...) {
    parallel <- asNamespace("parallel")
    wrap <- function(name, wrapper_of) {
      if (is.null(parallel[[name]])) return()
      unlockBinding(name, parallel)
      original <- parallel[[name]]
      assign(name, wrapper_of(original), parallel)
      lockBinding(name, parallel)
    }
    wrap("mcfork", function(original) {
      function(...) {
        if (is_ours()) {
          utils::Rprof(NULL)
          on.exit(start())
        }
        original(...)
      }
    })
    flush_after <- function(seconds) if (cpu_seconds() - started >= seconds && is_ours()) start()
    wrap("sendMaster", function(original) {
      function(what, ...) {
        # The worker's task is evaluated as this argument.
        force(what)
        flush_after(0.01)
        original(what, ...)
      }
    })
    wrap("workCommand", function(original) {
      function(...) {
        goes_on <- original(...)
        flush_after(if (goes_on) 0.1 else 0)
        goes_on
      }
    })
  }

  if (nzchar(folder) && capabilities("Rprof") && Sys.getenv("OARLOCK_STACKS") != "no") {
    setHook(packageEvent("parallel", "onLoad"), follow_workers)
    start()
  }
}))

# Rscript keeps no line numbers, and Rprof calls a function FUN if lapply does. So once a function
# has been defined at the top of the script, its body gets the numbers of a second parse, as it
# would have in an interactive session. Code that inspects or hashes code could tell, so a script
# that names such a function gets only its definitions' lines.
invisible(local(envir = new.env(parent = baseenv()), {
  folder <- Sys.getenv("OARLOCK_PROFILE_FOLDER")
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
  script <- gsub("~+~", " ", script, fixed = TRUE)

  is_call_of <- function(code, names) {
    is.call(code) && is.name(code[[1]]) && as.character(code[[1]]) %in% names
  }

  is_definition <- function(code) {
    is_call_of(code, c("<-", "=")) && is.name(code[[2]]) && is_call_of(code[[3]], "function")
  }

  # An inner function would otherwise print from its source.
  without_sources <- function(code) {
    if (is_call_of(code, "function")) code[4] <- list(NULL)
    for (at in seq_along(code)) {
      if (typeof(code[[at]]) %in% c("language", "pairlist")) {
        code[[at]] <- without_sources(code[[at]])
      }
    }
    code
  }

  number_lines <- function(code) {
    name <- as.character(code[[2]])
    defined <- get0(name, globalenv(), inherits = FALSE)
    numbered <- code[[3]][[3]]
    if (!is.function(defined) || !identical(deparse(body(defined)), deparse(numbered))) return()
    if (!is_call_of(numbered, "{")) return()
    body(defined) <- without_sources(numbered)
    assign(name, defined, globalenv())
  }

  quietly <- function(code) tryCatch(code, error = function(e) NULL, warning = function(w) NULL)

  # A pipe, which only R itself may read, has no size.
  is_plain_file <- !is.na(script) && isTRUE(file.size(script) > 0)
  parsed <- if (nzchar(folder) && is_plain_file && Sys.getenv("OARLOCK_STACKS") != "no") {
    quietly(parse(script, keep.source = TRUE, srcfile = srcfile(script)))
  }
  places <- which(vapply(parsed, is_definition, NA))
  names(places) <- vapply(parsed[places], function(code) as.character(code[[2]]), "")

  for (at in places) {
    fields <- c(as.character(parsed[[at]][[2]]), script, attr(parsed, "srcref")[[at]][c(1, 3)])
    line <- paste0(paste0(fields, "\x1f", collapse = ""), "\n")
    quietly(cat(line, file = file.path(folder, "stacks-definitions"), append = TRUE))
  }

  inspects <- paste0(
    "^(b?quote|body|dput|expression|serialize|substitute|sys[.](calls?|function)|traceback)$",
    "|[Cc]ache|digest|hash|memoi[sz]e|^tar_"
  )
  is_unseen <- !any(grepl(inspects, all.names(parsed))) && !isTRUE(getOption("keep.source"))
  if (length(places) > 0 && is_unseen) {
    addTaskCallback(name = "oarlock-profile", function(code, ...) {
      if (is_definition(code)) {
        next_one <- match(as.character(code[[2]]), names(places))
        at <- places[next_one]
        if (!is.na(at)) {
          quietly(number_lines(parsed[[at]]))
          places <<- places[-next_one]
        }
      }
      length(places) > 0
    })
  }
}))
