# Times glmnet on one job: `Rscript glmnet.R JOB.json RESULT`, with the data on standard input.
# glmnet's conventions are ours, so only the adaptive lasso needs converting.

arguments <- commandArgs(trailingOnly = TRUE)
source(file.path(dirname(arguments[1]), "job.R"))
need(c("glmnet", "doParallel"))
registerDoParallel(cores = spec$threads)

# Never stop a path because the deviance has levelled off.
glmnet.control(fdev = 0, devmax = 1)
if (!is.null(spec$threshold)) glmnet.control(thresh = spec$threshold, maxit = 1e7)

data <- read_data()
x <- data$x
y <- if (spec$family %in% c("binomial", "multinomial")) factor(data$y) else data$y
weights <- data$weights
offset <- data$offset

# Calls `fitter`. The data goes by name, since glmnet keeps its call, and evaluates it again to relax a fit.
fit_with <- function(fitter, alpha, grid, ...) {
  settings <- list(x = quote(x), y = quote(y), family = spec$family, alpha = alpha, lambda = grid, ...)
  if (spec$weighted) settings$weights <- quote(weights)
  if (spec$exposed) settings$offset <- quote(offset)
  if (spec$family == "gaussian") settings$type.gaussian <- spec$mode
  if (spec$family == "binomial") settings$type.logistic <- spec$mode
  do.call(fitter, settings)
}

# The adaptive lasso's factors, for columns that arrive standardized.
adaptive_factors <- function() {
  centred <- y - mean(y)
  ridge <- solve(crossprod(x) + diag(ncol(x), ncol(x)), crossprod(x, centred))
  sqrt(mean(centred^2)) / abs(drop(ridge))
}

# Each job returns a fitted path, the position of its alpha, and the positions of the models to report.
jobs <- list(
  path = function() {
    alpha <- spec$alphas[1]
    grid <- spec$grids[[1]]
    fit <- switch(spec$variant,
      plain = fit_with("glmnet", alpha, grid),
      nonnegative = fit_with("glmnet", alpha, grid, lower.limits = 0),
      factors = fit_with("glmnet", alpha, grid, penalty.factor = spec$factors),
      relaxed = fit_with("glmnet", alpha, grid, relax = TRUE)$relaxed,
      adaptive = {
        # glmnet rescales the factors to a mean of 1.
        factors <- adaptive_factors()
        fit_with("glmnet", alpha, grid * mean(factors), penalty.factor = factors)
      }
    )
    list(fit = fit, row = 1, at = seq_along(grid))
  },
  cv = function() {
    search <- function(alpha, grid) {
      validate <- function(...) fit_with("cv.glmnet", alpha, grid, foldid = data$folds, parallel = TRUE, ...)
      if (spec$variant != "relaxed") return(validate())
      found <- validate(relax = TRUE, gamma = 0)
      list(cvm = found$relaxed$statlist[[1]]$cvm, glmnet.fit = found$glmnet.fit$relaxed)
    }
    searches <- Map(search, spec$alphas, spec$grids)
    best <- which.min(sapply(searches, function(search) min(search$cvm)))
    list(fit = searches[[best]]$glmnet.fit, row = best, at = which.min(searches[[best]]$cvm))
  }
)

serve(jobs[[spec$job]], function(result) {
  fit <- result$fit
  grid <- spec$grids[[result$row]]
  if (length(fit$lambda) != length(grid)) {
    stop("the path stopped after ", length(fit$lambda), " of ", length(grid), " values")
  }
  at <- result$at
  outputs <- if (is.list(fit$beta)) fit$beta else list(fit$beta)
  slopes <- do.call(rbind, lapply(outputs, function(output) as.matrix(output[, at, drop = FALSE])))
  rbind(spec$alphas[result$row], grid[at], matrix(fit$a0, spec$outputs)[, at, drop = FALSE], slopes)
})
