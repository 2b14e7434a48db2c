# Rscript faults.R NAME planted|cured: small programs with one fault each, and their cured twins.
library(parallel)

cpu_time <- function() sum(proc.time()[1:2])

work <- function(seconds) {
  end <- cpu_time() + seconds
  total <- 0
  while (cpu_time() < end) for (i in 1:20000) total <- total + i
  total
}

small_task <- function(i) {
  total <- 0
  for (j in 1:2000) total <- total + sqrt(i + j)
  total
}

with_cluster <- function(use, no_delay = TRUE) {
  option <- if (no_delay) "options(socketOptions = 'no-delay')" else "options()"
  eval(parse(text = option))
  cluster <- makeCluster(2, master = "127.0.0.1", rscript_args = c("-e", shQuote(option)))
  on.exit(stopCluster(cluster))
  clusterExport(cluster, c("work", "cpu_time"))
  use(cluster)
}

forks <- function(cured) {
  mclapply(seq_len(if (cured) 40000 else 900), small_task, mc.cores = 2, mc.preschedule = cured)
}

messages <- function(cured) {
  with_cluster(function(cluster) {
    if (cured) parLapply(cluster, 1:80000, small_task) else clusterApplyLB(cluster, 1:40000, sqrt)
  })
}

sum_with_table <- function(i, table) work(0.002) + table[i]
sum_with_export <- function(i) work(0.1) + numbers[i]

copying <- function(cured) {
  numbers <<- runif(2.5e6)
  with_cluster(function(cluster) {
    if (!cured) return(clusterApply(cluster, 1:40, sum_with_table, numbers))
    clusterExport(cluster, "numbers")
    clusterApply(cluster, 1:60, sum_with_export)
  })
}

answer <- function(block, seconds) block + work(seconds)

nagle <- function(cured) {
  blocks <- replicate(if (cured) 300 else 50, runif(1000), simplify = FALSE)
  with_cluster(function(cluster) {
    clusterApplyLB(cluster, blocks, answer, if (cured) 0.02 else 0.002)
  }, no_delay = cured)
}

imbalance <- function(cured) {
  mclapply(rep(c(0.25, 0.01), if (cured) 16 else 8), work, mc.cores = 2, mc.preschedule = !cured)
}

setup <- function(cured) {
  if (!cured) work(1.5)
  mclapply(1:2, function(i) work(if (cured) 2 else 0.5), mc.cores = 2)
}

multiply <- function(i) {
  square <- matrix(runif(250000), 500)
  end <- cpu_time() + 2
  while (cpu_time() < end) square %*% square
}

# Its twin differs only in the variables that it is given.
blas <- function(cured) mclapply(1:2, multiply, mc.cores = 2)

garbage <- function(cured) {
  if (cured) return(work(2))
  kept <- lapply(1:1000000, function(i) list(i))
  end <- cpu_time() + 1.5
  while (cpu_time() < end) {
    kept[sample.int(1e6, 20000)] <- lapply(1:20000, function(i) list(i, numeric(40)))
  }
}

words <- commandArgs(trailingOnly = TRUE)
invisible(get(words[1])(words[2] == "cured"))
