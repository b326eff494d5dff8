# Remakes statistics.json, the simulated inputs and R's answers that tests/stats compares with.
# Run from the repository root: Rscript tests/reference/statistics.R
# Needs survival, limma and jsonlite.
suppressMessages({library(survival); library(limma)})
set.seed(1)
tight <- coxph.control(eps = 1e-13, toler.chol = 1e-14, iter.max = 100)
# Multiples of 1/64 are exact in float32 and short in JSON.
draw <- function(rows, columns, sd = 1) round(64 * sd * matrix(rnorm(rows * columns), rows)) / 64

linear <- local({
  n <- 18
  pair <- rep(1:9, each = 2); two <- rep(0:1, 9); three <- sample(rep(0:2, 6))
  covariates <- cbind(60 + draw(n, 1, 10), rbinom(n, 1, 0.5))
  y <- draw(24, n, exp(rnorm(24, 0, 0.6))) + outer(rep(c(1, 0, 0), 8), two)
  y[cbind(sample(5:24, 20, TRUE), sample(n, 20, TRUE))] <- NA
  y[1, ] <- 0.25; y[2, ] <- NA; y[3, two == 1] <- NA; y[4, -(1:2)] <- NA
  alike <- outer(1:4, draw(1, n)[1, ], "+")
  scan <- function(y, design, q) {
    tested <- ncol(design) - (q - 1):0
    fit <- suppressWarnings(eBayes(lmFit(y, design)))[, tested]
    ordinary <- apply(y, 1, function(v) tryCatch(
      anova(lm(v ~ 0 + design[, -tested]), lm(v ~ 0 + design))$F[2], error = function(e) NA))
    list(effect = fit$coefficients, t = fit$t, f = fit$F, ordinary_f = ordinary,
         p = if (q == 1) fit$p.value[, 1] else fit$F.p.value,
         prior = c(1 / fit$df.prior, fit$s2.prior))
  }
  list(y = y, alike = alike, pair = pair, two = two, three = three, covariates = covariates,
       plain = scan(y, model.matrix(~two), 1),
       paired = scan(y, model.matrix(~factor(pair) + two), 1),
       adjusted = scan(y, model.matrix(~covariates + two), 1),
       paired_adjusted = scan(y, model.matrix(~factor(pair) + covariates + two), 1),
       three_classes = scan(y, model.matrix(~covariates + factor(three)), 2),
       equal_variances = scan(alike, model.matrix(~factor(three)), 2))
})
linear$fdr <- p.adjust(linear$plain$p, "BH")

cox <- local({
  n <- 90
  x <- draw(n, 4); x[, 2] <- 60 + 8 * x[, 2]; x[, 3] <- x[, 3] > 0
  death <- rexp(n, exp(0.9 * x[, 1] + 0.03 * (x[, 2] - 60))); censoring <- rexp(n, 0.6)
  time <- ceiling(8 * pmin(death, censoring)); event <- as.integer(death <= censoring)
  y <- Surv(time, event)
  fit <- coxph(y ~ x, control = tight)
  values <- draw(36, n) + outer(rep(c(0, 0.5, 3), 12), x[, 1])
  values[1, ] <- round(values[1, ]^3); values[2, ] <- values[2, ] + 1000
  values[cbind(sample(25:36, 40, TRUE), sample(n, 40, TRUE))] <- NA
  scan <- function(formula) t(apply(values, 1, function(v) {
    environment(formula) <- environment()
    coef(summary(coxph(formula, control = tight)))["v", c(1, 3, 5)]
  }))
  curve <- survfit(y ~ 1)
  baseline <- basehaz(fit, centered = FALSE)
  group <- sample(0:2, n, TRUE)
  folds <- sample(rep(0:2, n / 3))
  subsets <- unlist(lapply(1:3, function(k) combn(c(1, 3, 4), k, simplify = FALSE)), FALSE)
  search <- function(model) lapply(subsets, function(s) {
    z <- x[, c(2, s)]; score <- numeric(n)
    for (k in 0:2) {
      test <- folds == k
      score[test] <- if (model == "cox") {
        z[test, ] %*% coef(coxph(y[!test] ~ z[!test, ], control = tight))
      } else {
        cbind(1, z[test, ]) %*% coef(glm(event[!test] ~ z[!test, ], family = binomial))
      }
    }
    outcome <- if (model == "cox") y else Surv(2 - event, event)
    counts <- colSums(concordance(outcome ~ score + strata(folds), reverse = TRUE)$count)
    list(features = I(match(s, c(1, 3, 4)) - 1),
         merit = unname((counts[1] + counts[3] / 2) / sum(counts[1:3])),
         score = if (length(s) == 3) score - ave(score, folds) * (model == "cox"))
  })
  list(x = x, time = time, event = event, values = values, group = group, folds = folds,
       table = coef(summary(fit))[, c(1, 3, 5)], interval = summary(fit)$conf.int[, c(1, 3, 4)],
       tests = with(summary(fit), c(fit$wald.test, sctest[1], logtest[1], logtest[3])),
       log_likelihood = fit$loglik[2], zph = cox.zph(fit, terms = FALSE)$table,
       baseline = list(time = baseline$time, hazard = baseline$hazard),
       scan = scan(y ~ v), adjusted_scan = scan(y ~ v + x[, 1:3]),
       curve = unclass(curve)[c("time", "surv", "lower", "upper", "n.risk", "n.event")],
       log_rank = unclass(survdiff(y ~ group))[c("chisq", "obs", "exp")],
       log_rank_two = sapply(0:2, function(k) survdiff(y ~ I(group == k))$chisq),
       weights = rttright(y ~ 1),
       weights_by_horizon = rttright(y ~ 1, times = 6.5),
       cox_subsets = search("cox"), logistic_subsets = search("logistic"))
})

versions <- sapply(c("survival", "limma"), packageDescription, fields = "Version", simplify = FALSE)
jsonlite::write_json(list(versions = versions, linear = linear, cox = cox),
                     "tests/reference/statistics.json",
                     digits = I(11), na = "null", null = "null", auto_unbox = TRUE)
