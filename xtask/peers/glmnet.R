# Times glmnet on one job: `Rscript glmnet.R JOB.json RESULT`, with the data on standard input.
# The formats are described in src/bench/peers.rs. glmnet's conventions are ours, so nothing is converted.

for (package in c("glmnet", "doParallel", "jsonlite")) {
  if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)
}
arguments <- commandArgs(trailingOnly = TRUE)
spec <- fromJSON(arguments[1], simplifyMatrix = FALSE)
registerDoParallel(cores = spec$threads)

# Never stop a path because the deviance has levelled off.
glmnet.control(fdev = 0, devmax = 1)
if (!is.null(spec$threshold)) glmnet.control(thresh = spec$threshold, maxit = 1e7)

input <- file("stdin", "rb")
y <- readBin(input, "double", spec$rows)
folds <- readBin(input, "integer", spec$rows) + 1L
if (is.null(spec$stored)) {
  x <- readBin(input, "double", as.double(spec$rows) * spec$columns)
  dim(x) <- c(spec$rows, spec$columns)
} else {
  starts <- readBin(input, "integer", spec$columns + 1)
  rows <- readBin(input, "integer", spec$stored)
  values <- readBin(input, "double", spec$stored)
  x <- new("dgCMatrix", p = starts, i = rows, x = values, Dim = c(spec$rows, spec$columns))
}
close(input)

# Each job returns a fitted path, its alpha, and the positions of the models to report.
jobs <- list(
  path = function() {
    fit <- glmnet(x, y, alpha = spec$alphas[1], lambda = spec$grids[[1]], type.gaussian = spec$mode)
    list(fit = fit, alpha = spec$alphas[1], at = seq_along(fit$lambda))
  },
  cv = function() {
    searches <- Map(function(alpha, grid) {
      cv.glmnet(x, y, alpha = alpha, lambda = grid, foldid = folds, type.gaussian = spec$mode, parallel = TRUE)
    }, spec$alphas, spec$grids)
    best <- which.min(sapply(searches, function(search) min(search$cvm)))
    list(fit = searches[[best]]$glmnet.fit, alpha = spec$alphas[best], at = which.min(searches[[best]]$cvm))
  }
)

times <- c()
while (length(times) < spec$most_runs && sum(times) < spec$repeat_seconds) {
  invisible(gc())
  start <- Sys.time()
  result <- jobs[[spec$job]]()
  times <- c(times, as.double(Sys.time() - start, units = "secs"))
}

fit <- result$fit
if (length(fit$lambda) != length(spec$grids[[1]])) {
  stop("the path stopped after ", length(fit$lambda), " of ", length(spec$grids[[1]]), " values")
}
at <- result$at
table <- rbind(result$alpha, fit$lambda[at], fit$a0[at], as.matrix(fit$beta[, at, drop = FALSE]))
writeBin(c(min(times), as.vector(table)), arguments[2])
