# The algorithms of the registry. A test holds their arguments to its options.

betweenness <- function(g, source = NULL, samples = NULL, seed = NULL, ...) {
  run_algorithm(g, "betweenness", list(source = source, samples = samples, seed = seed), list(...))
}

bfs <- function(g, source = NULL, target = NULL, depth = NULL, ...) {
  run_algorithm(g, "bfs", list(source = source, target = target, depth = depth), list(...))
}

cc <- function(g, ...) {
  run_algorithm(g, "cc", list(), list(...))
}

cdlp <- function(g, iterations = NULL, ...) {
  run_algorithm(g, "cdlp", list(iterations = iterations), list(...))
}

degree <- function(g, direction = NULL, weighted = FALSE, ...) {
  run_algorithm(g, "degree", list(direction = direction, weighted = weighted), list(...))
}

kcore <- function(g, ...) {
  run_algorithm(g, "kcore", list(), list(...))
}

lcc <- function(g, ...) {
  run_algorithm(g, "lcc", list(), list(...))
}

leiden <- function(g, resolution = NULL, seed = NULL, iterations = NULL, weighted = NULL,
                   unweighted = isFALSE(weighted), ...) {
  options <- list(
    resolution = resolution, seed = seed, iterations = iterations, weighted = weighted,
    unweighted = unweighted
  )
  run_algorithm(g, "leiden", options, list(...))
}

pagerank <- function(g, source = NULL, iterations = NULL, damping = NULL, tolerance = NULL,
                     weighted = FALSE, ...) {
  options <- list(
    source = source, iterations = iterations, damping = damping, tolerance = tolerance,
    weighted = weighted
  )
  run_algorithm(g, "pagerank", options, list(...))
}

scc <- function(g, ...) {
  run_algorithm(g, "scc", list(), list(...))
}

sssp <- function(g, source = NULL, target = NULL, depth = NULL, ...) {
  run_algorithm(g, "sssp", list(source = source, target = target, depth = depth), list(...))
}

triangles <- function(g, ...) {
  run_algorithm(g, "triangles", list(), list(...))
}
