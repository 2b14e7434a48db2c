# K-means, with the arguments and the result of stats::kmeans() as far as they go.

kmeans <- function(x, centers,
                   iter.max = NULL, # nolint: object_name_linter.
                   nstart = NULL, metric = NULL, seed = NULL, tolerance = NULL, ...) {
  check_further(x, ...)
  folder <- .Call(C_temporary_folder, "the files of kmeans() in R")
  on.exit(release(folder))
  if (!is.character(x)) x <- as_points(x, "x")
  points <- file_of(x, folder)
  on.exit(release(points), add = TRUE)
  start <- if (is.null(dim(centers)) && length(centers) == 1) {
    list(clusters = centers)
  } else {
    start_flags(as_points(centers, "centers"), colnames(x), folder)
  }
  rules <- list(iterations = iter.max, starts = nstart, seed = seed, tolerance = tolerance)
  fit <- cluster(points, c(start, rules, list(metric = metric, ...)), folder)
  report <- fit$report
  columns <- if (is.character(x) && all(nzchar(report$columns))) report$columns else colnames(x)
  dimnames(fit$centers) <- list(seq_len(report$clusters), columns)
  is_cosine <- report$metric == "cosine"
  sums <- rowsum(if (is_cosine) fit$distance else fit$distance^2, fit$cluster)
  within <- replace(numeric(report$clusters), as.integer(rownames(sums)), sums)
  whole <- list(clusters = 1, iterations = 1, metric = metric, quiet = TRUE, ...)
  total <- run_kmeans(points, whole)$inertia
  structure(class = c("oarlock_kmeans", "kmeans"), list(
    cluster = stats::setNames(fit$cluster, rownames(x)), centers = fit$centers, totss = total,
    withinss = within, tot.withinss = report$inertia, betweenss = total - report$inertia,
    size = if (report$points < 2^31) as.integer(report$sizes) else report$sizes,
    iter = as.integer(report$iterations), ifault = if (report$converged) 0L else 2L,
    distance = fit$distance, report = report
  ))
}

# Files also take the flags that say how to read them.
check_further <- function(x, ...) {
  given <- names(list(...))
  own <- c("clusters", "distances", "init", "iterations", "labels", "output", "starts")
  always <- c("memory", "quiet", "threads")
  wrong <- if (is.character(x)) intersect(given, own) else setdiff(given, always)
  if (length(wrong) > 0) refuse("kmeans() and predict() have no argument ", wrong[1])
}

as_points <- function(x, name) {
  if (is.data.frame(x)) {
    is_number <- vapply(x, function(column) is.numeric(column) || is.logical(column), NA)
    if (!all(is_number)) {
      refuse("the column ", names(x)[!is_number][1], " of ", name, " does not hold numbers")
    }
    x[] <- lapply(x, function(column) if (is.object(column)) as.numeric(column) else column)
  }
  if (is.data.frame(x) || is.null(dim(x))) x <- as.matrix(x)
  if (!is.matrix(x) || !(is.numeric(x) || is.logical(x))) {
    refuse(name, " must be a matrix or a data frame of numbers")
  }
  # The driver finds those among doubles, as it reads them.
  if (!is.double(x) && anyNA(x)) refuse(name, " has an NA; remove its row")
  x
}

file_of <- function(x, folder) {
  if (is.character(x)) return(as_paths(x, "x"))
  .Call(C_file_of_rows, x, file.path(folder, "points.npy"))
}

# The columns of `x` that `wanted` names, if both have names.
matching_columns <- function(x, wanted, name) {
  own <- colnames(x)
  if (is.null(wanted) || is.null(own) || identical(own, wanted)) return(x)
  if (anyDuplicated(wanted) || anyDuplicated(own)) {
    refuse("the columns of ", name, " cannot be matched by name, since some have the same")
  }
  if (!all(wanted %in% own)) refuse(name, " lacks the column ", setdiff(wanted, own)[1])
  if (is.data.frame(x)) as.data.frame(x)[wanted] else x[, wanted, drop = FALSE]
}

start_flags <- function(centers, columns, folder) {
  centers <- matching_columns(centers, columns, "centers")
  path <- write_npy(unclass(centers) + 0, file.path(folder, "start.npy"), by_rows = TRUE)
  names <- if (!anyNA(colnames(centers))) colnames(centers)
  c(list(init = path), stats::setNames(as.list(names), rep("init_name", length(names))))
}

run_kmeans <- function(points, flags) {
  is_name <- names(flags) == "init_name"
  flags <- as_flags(c(with_defaults(flags[!is_name]), flags[is_name]))
  simplified(withCallingHandlers(
    .Call(C_run_command, "kmeans", points, flags),
    oarlock_input_error = function(error) refuse(in_r_terms(conditionMessage(error), points))
  ))
}

in_r_terms <- function(message, points) {
  own <- c(clusters = "centers", init = "centers", iterations = "iter.max", starts = "nstart")
  for (flag in names(own)) message <- gsub(paste0("--", flag), own[[flag]], message, fixed = TRUE)
  if (!is.null(attr(points, "held"))) message <- gsub(points, "x", message, fixed = TRUE)
  pattern <- "row ([0-9]+), column ([0-9]+) [(]counted from 0[)]"
  place <- as.numeric(regmatches(message, regexec(pattern, message))[[1]][-1]) + 1
  if (length(place) == 0) return(message)
  message <- sub(pattern, sprintf("row %.0f, column %.0f", place[1], place[2]), message)
  sub("is NaN", "is NA or NaN", message, fixed = TRUE)
}

cluster <- function(points, flags, folder) {
  files <- file.path(folder, c("centres.npy", "labels.npy", "distances.npy"))
  outputs <- list(output = files[1], labels = files[2], distances = files[3])
  report <- run_kmeans(points, c(outputs, flags))
  centers <- big_array(files[1])
  in_memory <- function(array) array[seq_along(array)]
  list(
    centers = matrix(in_memory(centers), nrow(centers)),
    cluster = in_memory(big_array(files[2])) + 1L,
    distance = in_memory(big_array(files[3])), report = report
  )
}

predict.oarlock_kmeans <- function(object, newdata, ...) {
  if (missing(newdata)) return(as.data.frame(object))
  check_further(newdata, ...)
  if (!is.character(newdata)) {
    width <- ncol(object$centers)
    if (is.null(dim(newdata)) && width > 1) newdata <- t(newdata)
    newdata <- as_points(matching_columns(newdata, colnames(object$centers), "newdata"), "newdata")
    if (ncol(newdata) != width) refuse("newdata needs ", width, " columns, not ", ncol(newdata))
    if (nrow(newdata) == 0) return(data.frame(cluster = integer(), distance = numeric()))
  }
  folder <- .Call(C_temporary_folder, "the files of predict() in R")
  on.exit(release(folder))
  points <- file_of(newdata, folder)
  on.exit(release(points), add = TRUE)
  flags <- list(iterations = 0, metric = object$report$metric, ...)
  fit <- cluster(points, c(start_flags(object$centers, NULL, folder), flags), folder)
  data.frame(cluster = stats::setNames(fit$cluster, rownames(newdata)), distance = fit$distance)
}

as.data.frame.oarlock_kmeans <- function(x, ...) {
  data.frame(cluster = x$cluster, distance = x$distance)
}

print.oarlock_kmeans <- function(x, ...) {
  cat(sprintf(
    "K-means of %s points: %s after %d iterations, with an inertia of %s\n",
    format(x$report$points, big.mark = ",", scientific = FALSE),
    if (x$report$converged) "converged" else "stopped", x$iter, format(x$tot.withinss)
  ))
  print(data.frame(size = x$size, x$centers, check.names = FALSE), ...)
  invisible(x)
}
