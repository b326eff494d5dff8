# Remakes cohorts.json: R's meta-analyses and concordances, of simulated inputs and of two
# signatures in the glioma and breast collections. Of those it stores only the results.
# Run from the repository root: PANELSMITH_DATA=../shared/data Rscript tests/reference/cohorts.R
# Needs survival, metafor and jsonlite.
suppressMessages({library(survival); library(metafor)})
set.seed(3)

meta <- function(effects, variances, back = identity) {
  fit <- rma(effects, variances, method = "REML", test = "knha", control = list(threshold = 1e-10))
  reach <- if (fit$k > 2) qt(0.975, fit$k - 2) * sqrt(fit$tau2 + fit$se^2) else NA
  list(effects = effects, variances = variances, estimate = back(c(fit$b, fit$ci.lb, fit$ci.ub)),
       i2 = fit$I2 / 100, tau2 = fit$tau2, p = fit$pval, weights = unname(weights(fit)) / 100,
       prediction = back(c(fit$b) + c(-reach, reach)))
}
simulated_meta <- function(k, tau) {
  variances <- round(runif(k, 0.01, 0.2), 3)
  meta(round(rnorm(k, 0.5, sqrt(variances + tau^2)), 3), variances)
}

# Tied times and scores, three batches, and groups of samples.
simulated_cohort <- function(n, delayed, competing) {
  d <- data.frame(score = round(rnorm(n), 1), batch = sample(0:2, n, TRUE))
  d$other <- round(d$score + rnorm(n), 1)
  d$time <- ceiling(10 * rexp(n, exp(0.6 * d$score)))
  d$status <- sample(0:2, n, TRUE, c(0.3, 0.5, if (competing) 0.2 else 0))
  d$entry <- if (delayed) floor(runif(n) * d$time) else 0
  d$group <- sample(0:(n %/% 2), n, TRUE)
  # After a competing event a patient outlasts every event (Wolbers and others, 2009).
  d$end <- ifelse(d$status == 2, max(d$time) + 1, d$time)
  both <- lapply(d[c("score", "other")], function(x) {
    concordance(Surv(entry, end, status == 1) ~ x + strata(batch), d, reverse = TRUE, influence = 1)
  })
  se <- function(influence) sqrt(sum(rowsum(influence, d$group)^2))
  c(d[setdiff(names(d), "end")],
    list(concordance = both$score$concordance, se = se(both$score$dfbeta),
         se_of_difference = se(both$score$dfbeta - both$other$dfbeta)))
}

simulated_terms <- function(n) {
  d <- data.frame(age = round(rnorm(n, 60, 9)), score = round(rnorm(n), 2))
  d$case <- rbinom(n, 1, plogis(d$score + (d$age - 60) / 10))
  d$amount <- round(d$score + d$age / 10 + rnorm(n), 2)
  logistic <- glm(case ~ age + scale(score), binomial, d, control = list(epsilon = 1e-14))
  auc <- concordance(case ~ score, d)
  c(d, list(logistic = unname(coef(summary(logistic))[3, 1:2]),
            linear = unname(coef(summary(lm(amount ~ age + scale(score), d)))[3, 1:2]),
            auc = c(auc$concordance, sqrt(auc$var))))
}

collection <- function(folder, weights, other, covariates) {
  root <- file.path(Sys.getenv("PANELSMITH_DATA", "../shared/data"), "studies", folder)
  each <- lapply(list.files(root), function(name) {
    x <- t(read.delim(file.path(root, name, "features.tsv.gz"), row.names = 1, check.names = FALSE))
    d <- read.delim(file.path(root, name, "samples.tsv"), colClasses = c(sample = "character"))
    z <- scale(x[d$sample, ])
    z[is.na(z)] <- 0  # NKI lacks a few values, for which the mean stands in
    d$score <- c(z[, names(weights)] %*% weights)
    d$other <- c(z[, names(other)] %*% other)
    own <- concordance(Surv(time, event) ~ score, d, reverse = TRUE, influence = 1)
    rival <- concordance(Surv(time, event) ~ other, d, reverse = TRUE, influence = 1)
    effect <- function(terms) {
      if (!all(terms %in% names(d))) return(c(NA, NA))
      model <- coxph(reformulate(c("scale(score)", terms), "Surv(time, event)"), d)
      unname(coef(summary(model))[1, c(1, 3)])
    }
    c(nrow(d), own$concordance, own$var, own$concordance - rival$concordance,
      sum((own$dfbeta - rival$dfbeta)^2), effect(covariates), effect("other"))
  })
  each <- unname(do.call(rbind, each))
  concordance <- each[, 2]
  adjusted <- each[!is.na(each[, 6]), 6:7]
  list(features = paste(names(weights), collapse = ","), weights = unname(weights),
       other_features = paste(names(other), collapse = ","), other_weights = unname(other),
       covariates = paste(covariates, collapse = ","), n = each[, 1],
       c_index = meta(qlogis(concordance), each[, 3] / (concordance * (1 - concordance))^2, plogis),
       difference = meta(each[, 4], each[, 5]),
       adjusted = meta(adjusted[, 1], adjusted[, 2]^2, exp),
       beside_other = meta(each[, 8], each[, 9]^2, exp))
}

answers <- list(
  meta = Map(simulated_meta, c(2, 3, 6, 6, 25), c(1, 0.5, 0, 0.6, 0.3)),
  follow_up = Map(simulated_cohort, 70, c(FALSE, TRUE, FALSE), c(FALSE, FALSE, TRUE)),
  terms = simulated_terms(80),
  glioma = collection("glioma_survival",
                      c(CHI3L1 = 0.5, TIMP1 = 0.3, IGFBP2 = 0.4, PDPN = 0.2, OLIG2 = -0.3),
                      c(TOP2A = 1, MKI67 = 1, CCNB1 = 1), "age"),
  breast = collection("breast_survival",
                      c(AURKA = 0.4, BIRC5 = 0.3, UBE2C = 0.3, BCL2 = -0.2, SCUBE2 = -0.2),
                      c(ESR1 = -1, GATA3 = -1, FOXA1 = -1), c("age", "er"))
)
jsonlite::write_json(answers, "tests/reference/cohorts.json", digits = 10, auto_unbox = TRUE, na = "null")
