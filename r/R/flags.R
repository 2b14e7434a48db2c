# Turns R's arguments into the text that the driver's flags take.

# Whole numbers have no exponent, and others all their digits.
as_words <- function(values, name) {
  if (!is.atomic(values) || length(values) == 0 || anyNA(values)) {
    refuse(name, " must be a number or a string, and not empty or NA")
  }
  if (!is.double(values) || is.object(values)) return(enc2utf8(as.character(values)))
  sprintf(ifelse(values == trunc(values), "%.0f", "%.17g"), values + 0)
}

as_word <- function(value, name) {
  if (length(value) > 1) refuse(name, " takes one value, not ", length(value))
  as_words(value, name)
}

as_paths <- function(paths, name) {
  if (!is.character(paths) || length(paths) == 0 || anyNA(paths)) refuse(name, " must be a path")
  enc2native(path.expand(paths))
}

as_path <- function(path, name) {
  if (length(path) > 1) refuse(name, " takes one path, not ", length(path))
  as_paths(path, name)
}

as_flag <- function(value, name) {
  if (name %in% c("directed", "force", "quiet", "undirected", "unweighted", "weighted")) {
    if (check_switch(value, name)) ""
  } else if (name %in% c("distances", "init", "labels", "output", "scratch", "vertices")) {
    as_path(value, name)
  } else if (name %in% c("columns", "source")) {
    paste(as_words(value, name), collapse = if (name == "source") "\n" else ",")
  } else if (name == "weight" && isFALSE(value)) {
    "none"
  } else {
    as_word(value, name)
  }
}

# Those that are NULL keep their defaults.
as_flags <- function(arguments) {
  arguments <- Filter(Negate(is.null), arguments)
  if (length(arguments) == 0) return(character())
  if (is.null(names(arguments)) || !all(nzchar(names(arguments)))) {
    refuse("the further arguments must have names")
  }
  names(arguments) <- chartr("_", "-", names(arguments))
  c(character(), unlist(Map(as_flag, arguments, names(arguments))))
}

# What the list `defaults` has and `given` lacks, and threads if neither has those.
with_defaults <- function(given, defaults = list()) {
  all <- Filter(Negate(is.null), c(given, defaults, list(threads = available_cores())))
  all[!duplicated(names(all)) | !nzchar(names(all))]
}

# The driver's report, with each list of single values as a vector.
simplified <- function(report) {
  if (!is.list(report)) return(report)
  is_single <- vapply(report, function(item) is.atomic(item) && length(item) == 1, NA)
  if (is.null(names(report)) && all(is_single)) unlist(report) else lapply(report, simplified)
}

# Frees the temporary folder or file that `path` names, without waiting for the garbage collector.
release <- function(path) {
  if (!is.null(attr(path, "held"))) .Call(C_release, attr(path, "held"))
}
