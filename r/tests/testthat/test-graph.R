test_that("each algorithm of the registry is a function with its options", {
  for (name in names(registry())) {
    options <- setdiff(names(registry()[[name]]$options), "sources")
    expect_setequal(names(formals(getExportedValue("oarlock", name))), c("g", options, "..."))
  }
})

test_that("the algorithms agree with igraph", {
  set.seed(2)
  ids <- sprintf("v\u00e9%03d", 1:200)
  edges <- unique(data.frame(from = sample(ids, 500, TRUE), to = sample(ids, 500, TRUE)))
  edges <- edges[edges$from != edges$to, ]
  edges$weight <- sample(9, nrow(edges), TRUE)
  g <- graph(edges, ids, quiet = TRUE)
  peer <- igraph::graph_from_data_frame(edges, vertices = ids)
  simple <- igraph::as.undirected(peer)
  same <- function(result, expected, ...) {
    expect_identical(result$id, ids)
    expect_equal(result[[2]], as.vector(expected), ...)
  }
  lowest_of <- function(groups) ids[match(groups, groups)]
  same(bfs(g, ids[5]), igraph::distances(peer, ids[5], mode = "out", weights = NA))
  same(sssp(g, ids[5:6]), apply(igraph::distances(peer, ids[5:6], mode = "out"), 2, min))
  same(cc(g), lowest_of(igraph::components(peer, "weak")$membership))
  same(scc(g), lowest_of(igraph::components(peer, "strong")$membership))
  same(degree(g, "in", weighted = TRUE), igraph::strength(peer, mode = "in"))
  same(kcore(g), igraph::coreness(simple))
  same(triangles(g), igraph::count_triangles(simple))
  same(betweenness(g), igraph::betweenness(peer, weights = NA))
  ranks <- igraph::page_rank(peer, damping = 0.7)$vector
  same(pagerank(g, damping = 0.7, tolerance = 1e-9, weighted = TRUE), ranks, tolerance = 1e-5)

  pairs <- igraph::as_data_frame(simple)[1:2]
  both_ways <- graph(pairs, ids, directed = FALSE)
  same(lcc(both_ways), igraph::transitivity(simple, "local", isolates = "zero"))
  found <- leiden(both_ways, seed = 3)
  ones <- rep(1, nrow(pairs))
  modularity <- igraph::modularity(simple, match(found$community, ids), weights = ones)
  expect_equal(attr(found, "report")$modularity, modularity)
  neighbours <- igraph::adjacent_vertices(simple, ids)
  lowest <- function(own, others) if (length(others) > 0) min(as.integer(others)) else own
  same(cdlp(both_ways, 1), ids[mapply(lowest, 1:200, neighbours)])
})

test_that("ids keep their type and all their digits", {
  ids_of <- function(from, to) cc(graph(data.frame(from, to)))$id
  expect_identical(ids_of(c(1e5, 3), c(-2, 3)), c(-2L, 3L, 100000L))
  expect_identical(ids_of(2^53 - 1, -2^31), c(-2^31, 2^53 - 1))
  expect_identical(ids_of(factor(c("10", "007")), c("NA", "a,b")), c("007", "10", "NA", "a,b"))
  expect_identical(ids_of(iconv("\u00e9", "UTF-8", "latin1"), "\u00e9"), "\u00e9")
  writeLines("9007199254740993 1", path <- tempfile())
  g <- graph(path, quiet = TRUE)
  expect_identical(bfs(g, "9007199254740993")$id, c("1", "9007199254740993"))
  g <- graph(cbind(c(1e5, 2e5), c(2e5, 3e5)))
  expect_identical(attr(bfs(g, 1e5, target = 3e5), "report")$path, c(1L, 2L, 3L) * 100000L)
})

test_that("a file, a frame and a dataset give the same graph, also in workers", {
  edges <- data.frame(payer = c("a", "b", "b"), note = "x", payee = c("b", "c", "c"), sum = 1:3)
  write.csv(edges, path <- tempfile(fileext = ".csv"), row.names = FALSE)
  open <- function(input, ...) graph(input, from = "payer", to = "payee", weight = "sum", ...)
  graphs <- list(open(edges), open(path, quiet = TRUE), open(edges, dataset = tempfile()))
  graphs[[4]] <- graph(graphs[[3]]$path)
  search <- alone(function(g) oarlock::sssp(g, "a")$distance)
  expected <- rep(list(c(0, 1, 3)), 4)
  expect_identical(lapply(graphs, search), expected)
  expect_identical(parallel::mclapply(graphs, search), expected)
  expect_identical(parallel::parLapply(local_workers(1), graphs, search), expected)
  expect_output(print(graphs[[1]]), "A directed, weighted graph of 3 vertices and 2 edges")
  sssp(graphs[[1]], "a", output = path, force = TRUE)
  expect_equal(read.csv(path)$distance, c(0, 1, 3))
})

test_that("a temporary dataset goes with its graph", {
  g <- graph(data.frame(from = 1, to = 2))
  path <- g$path
  saved <- serialize(g, NULL)
  rm(g)
  gc()
  expect_false(dir.exists(path))
  expect_error(cc(unserialize(saved)), "temporary")
})

test_that("dropped graphs do not use up the descriptors", {
  edges <- data.frame(from = "a", to = "b", weight = 1)
  open_after <- function(round) length(c(cc(graph(edges)), list.files("/proc/self/fd")))
  expect_lt(max(vapply(1:40, open_after, 0)), 600)
})

test_that("bad input names its row or its argument", {
  refused <- function(code, text) expect_error(code, text, class = "oarlock_input_error")
  refused(graph(data.frame(from = c(1, NA), to = 2)), "row 2: column 1 .* is NA")
  refused(graph(data.frame(from = 1, to = c(2, 2, 2.5))), "row 3: .* not a whole number")
  refused(graph(data.frame(from = 1, to = 2^53)), "lose digits")
  refused(graph(data.frame(from = 1, to = 2, weight = Inf)), "not finite")
  refused(graph(data.frame(from = 1, to = 2, w = "far"), weight = "w"), "numbers")
  refused(graph(data.frame(from = 1, to = 2)[0, ]), "no edges")
  refused(graph(diag(5)), "a row for each edge")
  refused(graph(data.frame(from = 1, to = 2), undirectd = TRUE), "undirectd")
  g <- graph(data.frame(from = 1, to = 2))
  refused(bfs(g, 3), "no vertex 3")
  refused(bfs(g, integer()), "empty")
  refused(pagerank(g, damping = 2), "damping")
  refused(pagerank(g, weighted = NA), "TRUE or FALSE")
  refused(cc(data.frame()), "must be a graph")
})

test_that("Ctrl-C ends an algorithm, and the graph goes on", {
  found <- interrupted(
    function() oarlock::graph(data.frame(from = 1:1e5, to = 1:1e5 %/% 2)),
    function(g) oarlock::pagerank(g, iterations = 1e6), function(g) unique(oarlock::cc(g)$component)
  )
  expect_identical(found, list("interrupt", 0L))
})
