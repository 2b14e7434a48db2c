# Otherwise callr keeps parallel from hearing that its children have ended.
Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")

library(testthat)
library(oarlock)

test_check("oarlock")
