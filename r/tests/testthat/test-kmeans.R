points <- iris[1:4]
start <- points[c(1, 60, 120), ]

test_that("from one start, it gives what stats::kmeans gives", {
  expected <- stats::kmeans(points, start, 100, algorithm = "Lloyd")
  write.csv(points, csv <- tempfile(fileext = ".csv"), row.names = FALSE)
  matrix <- as.matrix(points)
  stored <- lapply(c(FALSE, TRUE), function(rows) big_array(write_npy(matrix, tempfile(), rows)))
  for (x in c(list(points, matrix, share(points), csv), stored)) {
    fit <- kmeans(x, start, tolerance = 0, quiet = TRUE)
    for (part in setdiff(names(expected), c("iter", "ifault"))) {
      expect_equal(unname(fit[[part]]), unname(expected[[part]]), tolerance = 1e-6)
    }
  }
  fit <- kmeans(points, rev(start), tolerance = 0)
  expect_equal(fitted(fit), fitted(expected))
  expect_output(print(fit), "150 points: converged")
})

test_that("a changed big array is clustered with its changes", {
  x <- big_array(write_npy(cbind(c(0, 1, 10, 11), 0), tempfile(), by_rows = TRUE))
  capture.output(x[4, 1] <- 12, type = "message")
  expect_equal(sort(unname(kmeans(x, 2)$centers[, 1])), c(0.5, 11))
})

test_that("predict matches columns by name", {
  fit <- kmeans(points, 3, seed = 4)
  nearest <- as.matrix(dist(rbind(fit$centers, points)))[-(1:3), 1:3]
  expected <- data.frame(cluster = max.col(-nearest, "first"), distance = apply(nearest, 1, min))
  expect_equal(predict(fit, rev(iris)), expected, ignore_attr = TRUE)
  expect_equal(predict(fit, unlist(points[7, ])), expected[7, ], ignore_attr = TRUE)
  expect_equal(as.data.frame(fit), expected, ignore_attr = TRUE)
  expect_identical(nrow(predict(fit, iris[0, ])), 0L)
  expect_error(predict(fit, iris[-1]), "lacks the column Sepal.Length")
})

test_that("the cosine metric clusters by direction", {
  fit <- kmeans(rbind(c(1, 0), c(90, 0), c(0, 2), c(0, 70)), diag(2), metric = "cosine")
  expect_identical(fit$cluster, c(1L, 1L, 2L, 2L))
  expect_equal(predict(fit, cbind(3, 4)), data.frame(cluster = 2L, distance = 0.2))
})

test_that("bad points are refused", {
  refused <- function(code, text) expect_error(code, text, class = "oarlock_input_error")
  refused(kmeans(iris, 3), "Species")
  refused(kmeans(c(1L, NA, 3L), 2), "NA")
  refused(kmeans(c(1, NA, 3), 2), "^x.*row 2, column 1 is NA")
  refused(kmeans(points, 3, output = tempfile()), "no argument output")
  refused(predict(kmeans(points, 3), cbind(1, 2)), "needs 4 columns")
  refused(kmeans(1:3, 4), "more clusters than points.*centers")
  refused(kmeans(1:3, 1.5), "whole number")
})
