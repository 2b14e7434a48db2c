# A graph that stays open, and one call for all of its algorithms.

graph <- function(edges, vertices = NULL, ..., dataset = NULL, memory = NULL, threads = NULL,
                  quiet = FALSE) {
  self <- structure(new.env(parent = emptyenv()), class = "oarlock_graph")
  self$defaults <- list(memory = memory, threads = threads, quiet = quiet)
  flags <- with_defaults(list(...), self$defaults)
  if (isFALSE(flags$directed)) flags$undirected <- TRUE
  if (!is.null(dataset)) dataset <- as_path(dataset, "dataset")
  if (is.character(edges) && is.null(dim(edges))) {
    command <- c("graph", if (is.null(dataset)) "info" else "import")
    flags <- as_flags(c(flags, list(vertices = vertices)))
    report <- .Call(C_run_command, command, c(as_paths(edges, "edges"), dataset), flags)
    dataset <- c(report$migrated_to, report$dataset)[1]
  } else {
    if (!is.data.frame(edges) && !(is.matrix(edges) && ncol(edges) %in% 2:3)) {
      refuse("edges must be paths, a data frame, or a matrix with a row for each edge")
    }
    if (is.null(dataset)) self$folder <- dataset <- .Call(C_temporary_folder, "a graph of R")
    if (!is.null(vertices)) vertices <- readable_columns(vertices)
    .Call(C_import_frames, readable_columns(edges), vertices, dataset, as_flags(flags))
  }
  self$path <- normalizePath(dataset)
  open_graph(self)
  self
}

# Each as numbers or as text in UTF-8, or NULL if it is neither.
readable_columns <- function(table) {
  if (is.matrix(table)) {
    if (is.null(colnames(table))) colnames(table) <- c("from", "to", "weight")[seq_len(ncol(table))]
    table <- as.data.frame(table)
  }
  if (!is.data.frame(table)) table <- list(id = table)
  columns <- lapply(table, function(column) {
    if (is.factor(column)) column <- as.character(column)
    if (!is.null(dim(column))) return(NULL)
    if (is.character(column)) enc2utf8(column) else if (is.numeric(column)) column
  })
  stats::setNames(columns, enc2utf8(names(table)))
}

# A graph that has been sent to a worker, or saved, opens again from its path.
open_graph <- function(self) {
  if (!inherits(self, "oarlock_graph")) {
    refuse("g must be a graph from oarlock::graph(), and not of class ", class(self)[1])
  }
  if (!is.null(self$handle) && .Call(C_is_held, self$handle)) return(self$handle)
  if (!is.null(self$folder) && !dir.exists(self$path)) {
    fail("this graph was temporary, and has gone with its owner; give graph() a dataset")
  }
  opened <- .Call(C_open_graph, self$path)
  info <- simplified(opened[[2]])
  if (!is.null(self$info) && info$generation != self$info$generation) {
    fail(paste(self$path, "has been imported again, so call graph() again"))
  }
  # Even a small one holds some twenty descriptors.
  count_hidden(2^26 + 8 * info$edges)
  self$info <- info
  self$handle <- opened[[1]]
}

print.oarlock_graph <- function(x, ...) {
  count <- function(number) format(number, big.mark = ",", scientific = FALSE)
  cat(sprintf(
    "%s%s graph of %s vertices and %s edges\n",
    if (x$info$directed) "A directed" else "An undirected",
    if (x$info$weighted) ", weighted" else "", count(x$info$vertices), count(x$info$edges)
  ))
  invisible(x)
}

registry <- local({
  known <- NULL
  function() {
    if (is.null(known)) known <<- .Call(C_registry)
    known
  }
})

run_algorithm <- function(g, name, options, job) {
  handle <- open_graph(g)
  ids <- c(options$source, options$target)
  if (any(grepl("\n", ids, fixed = TRUE))) refuse("no vertex has a line break in its id")
  flags <- as_flags(with_defaults(job, g$defaults))
  result <- .Call(C_analyse, handle, name, as_flags(options), flags)
  report <- simplified(result[[2]])
  if (is.null(result[[1]])) return(invisible(report))
  ids <- .Call(C_vertex_ids, handle)
  entry <- registry()[[name]]
  values <- if (entry$values_are_ids) ids[result[[1]] + 1] else result[[1]]
  if (!is.null(report$path)) report$path <- as.vector(report$path, typeof(ids))
  structure(stats::setNames(data.frame(ids, values), c("id", entry$value_name)), report = report)
}
