# The search of `shrink cv` on the Credit data as an R user would write it, timed from outside as a whole process:
# `Rscript credit.R CREDIT.csv THREADS`. The folds are R's own ten, the same for every alpha.

arguments <- commandArgs(trailingOnly = TRUE)
threads <- as.integer(arguments[2])
for (package in c("glmnet", if (threads > 1) "doParallel")) {
  if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)
}
if (threads > 1) registerDoParallel(cores = threads)

credit <- read.csv(arguments[1])
x <- model.matrix(Balance ~ ., credit)[, -1]
grid <- 10^seq(5, -2, length.out = 1000)
set.seed(1)
folds <- sample(rep_len(1:10, nrow(x)))

searches <- lapply(0:10 / 10, function(alpha) {
  cv.glmnet(x, credit$Balance, alpha = alpha, lambda = grid, foldid = folds, parallel = threads > 1)
})
best <- searches[[which.min(sapply(searches, function(search) min(search$cvm)))]]
print(coef(best, s = "lambda.min"))
