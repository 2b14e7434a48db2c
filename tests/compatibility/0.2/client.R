# A user's script of release 0.2, which must pass unchanged with every later one.

expect <- function(found, expected) {
  stopifnot(all.equal(found, expected, tolerance = 1e-5, check.attributes = FALSE))
}

x <- matrix(as.numeric(1:6), nrow = 3)
shared <- oarlock::share(x)
oarlock::write_npy(x, "x.npy", by_rows = TRUE)
big <- oarlock::big_array("x.npy", memory = "1M")
expect(big[c(3, 1), 2], c(6, 4))
expect(oarlock::read_rows(big, c(3, 1)), rbind(c(3, 6), c(1, 4)))
workers <- parallel::makeCluster(1)
parallel::clusterExport(workers, c("shared", "big"))
expect(parallel::clusterEvalQ(workers, colSums(shared) + colMeans(big))[[1]], c(8, 20))
parallel::stopCluster(workers)

writeLines('
#include <oarlock.h>

[[cpp11::linking_to("oarlock")]]
[[cpp11::register]]
SEXP column_sums(SEXP matrix) {
  const oarlock::r::View<const double> x(matrix);
  cpp11::writable::doubles result(x.ncol());
  const oarlock::r::View<double> sums(result);
  oarlock::r::parallel_for(x.ncol(), [&](size_t j) {
    sums[j] = 0;
    for (size_t i = 0; i < x.nrow(); ++i) sums[j] += x(i, j);
  });
  return result;
}', "sums.cpp")
cpp11::cpp_source("sums.cpp")
expect(column_sums(shared), c(6, 15))

# The cycle a, b, c, with a tail that leads from c through d to e.
edges <- data.frame(from = c("a", "b", "c", "c", "d"), to = c("b", "c", "a", "d", "e"))
g <- oarlock::graph(cbind(edges, weight = 1:5), memory = "64M")
ranks <- oarlock::pagerank(g, source = "d", damping = 0.5)
expect(ranks$id, c("a", "b", "c", "d", "e"))
expect(ranks$pagerank, c(0, 0, 0, 2 / 3, 1 / 3))
expect(oarlock::degree(g, direction = "out")$degree, c(1, 1, 2, 1, 0))
expect(oarlock::sssp(g, "d")$distance, c(Inf, Inf, Inf, 0, 5))
expect(attr(oarlock::bfs(g, "a", target = "d"), "report")$path, c("a", "b", "c", "d"))
expect(oarlock::cc(g)$component, rep("a", 5))
expect(oarlock::scc(g)$component, c("a", "a", "a", "d", "e"))
expect(oarlock::kcore(g)$core, c(2, 2, 2, 1, 1))
expect(oarlock::triangles(g)$triangles, c(1, 1, 1, 0, 0))
expect(oarlock::lcc(g)$lcc, c(1 / 2, 1 / 2, 1 / 6, 0, 0))
expect(oarlock::betweenness(g, source = "a")$betweenness, c(0, 3, 2, 1, 0))
expect(oarlock::cdlp(g, iterations = 1)$community, c("b", "a", "a", "c", "d"))
expect(oarlock::leiden(g, unweighted = TRUE)$community, c("a", "a", "a", "d", "d"))

points <- data.frame(x = c(0, 0, 10, 10), y = c(0, 2, 0, 2))
fit <- oarlock::kmeans(points, rbind(c(1, 1), c(9, 1)))
expect(fit$centers, rbind(c(0, 1), c(10, 1)))
expect(c(fit$cluster, fit$tot.withinss), c(1, 1, 2, 2, 4))
expect(predict(fit, data.frame(x = 13, y = 5)), data.frame(cluster = 2, distance = 5))
cat("passed\n")
