# CPU seconds that rms and glmnet take with their default settings, one "task,seconds" line each.
# Usage: Rscript harrell.R TABLE.csv PENALTY RESAMPLES. The outcome is the column y.

arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages({library(rms); library(glmnet)})
options(showprogress = FALSE)
cases <- read.csv(arguments[1])
resamples <- as.integer(arguments[3])
formula <- reformulate(setdiff(names(cases), "y"), "y")
plain <- lrm(formula, cases, x = TRUE, y = TRUE)
shrunk <- lrm(formula, cases, x = TRUE, y = TRUE, penalty = as.numeric(arguments[2]))

report <- function(task, expression) {
  set.seed(1)
  # R evaluates an argument when it is first used, so the work happens inside the timer.
  spent <- system.time(capture.output(invisible(expression)))
  cat(task, ",", spent[["user.self"]] + spent[["sys.self"]], "\n", sep = "")
}

# The first traces pay for loading and compiling code, so only the last one counts.
for (run in 1:3) report("penalty trace", pentrace(plain, 0.5 * 1.4^(0:28)))
report("validate", validate(shrunk, B = resamples))
report("validate with stepwise", validate(plain, B = resamples, bw = TRUE))
report("calibration", calibrate(shrunk, B = resamples))
# The same 41 penalties as frugalfit tries, where glmnet's default is 100.
for (run in 1:2) report("lasso", cv.glmnet(plain$x, plain$y, family = "binomial", nlambda = 41))
