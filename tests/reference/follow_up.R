# Remakes follow_up.json: simulated cohorts with delayed entry and competing events, and R's answers.
# Run from the repository root: Rscript tests/reference/follow_up.R
# Needs survival, cmprsk, riskRegression and jsonlite. follow_up.py then adds dcurves' answer.
suppressMessages({library(survival); library(cmprsk); library(riskRegression); library(prodlim)})
set.seed(2)
tight <- coxph.control(eps = 1e-13, toler.chol = 1e-14, iter.max = 100)
# Multiples of 1/64 are exact in float32 and short in JSON.
draw <- function(rows, columns) round(64 * matrix(rnorm(rows * columns), rows)) / 64
horizon <- 9
thresholds <- c(0.1, 0.2, 0.25, 0.3, 0.4)

simulate <- function(delayed, competing, tied) {
  n <- if (delayed) 130 else 90
  x <- draw(n, 3)
  ends <- 12 * cbind(rexp(n, 0.5), rexp(n, 0.7 * exp(0.8 * x[, 1] - 0.3 * x[, 2])),
                     if (competing) rexp(n, 0.5 * exp(0.5 * x[, 3])) else Inf)
  time <- apply(ends, 1, min)
  d <- data.frame(time = if (tied) ceiling(time) else round(time, 4),
                  status = apply(ends, 1, which.min) - 1,
                  entry = if (delayed) rbinom(n, 1, 0.7) * floor(runif(n, 0, 12)) else 0)
  d$x <- x
  d <- d[d$entry < d$time, ]
  d$id <- seq_len(nrow(d))
  d
}

answers <- function(delayed, competing, tied = TRUE) {
  d <- simulate(delayed, competing, tied)
  n <- nrow(d)
  d$state <- factor(d$status, 0:2)
  # Rows with Fine and Gray's weights; without competing events, the patients as they are.
  rows <- if (!competing) {
    data.frame(id = d$id, fgstart = d$entry, fgstop = d$time, fgstatus = d$status, fgwt = 1)
  } else if (delayed) {
    finegray(Surv(entry, time, state) ~ id, d, id = id, etype = "1")
  } else {
    finegray(Surv(time, state) ~ id, d, etype = "1")
  }
  cox <- function(terms) {
    rows$z <- as.matrix(terms)[rows$id, , drop = FALSE]
    coxph(Surv(fgstart, fgstop, fgstatus) ~ z, rows, weights = fgwt, robust = FALSE,
          control = tight, model = TRUE, x = TRUE)
  }
  first <- function(fit) c(coef(fit)[1], sqrt(fit$var[1, 1]))
  fit <- cox(d$x)
  baseline <- basehaz(fit, centered = FALSE)
  score <- drop(d$x %*% coef(fit))
  risk <- 1 - exp(-max(baseline$hazard[baseline$time <= horizon]) * exp(score))
  values <- draw(6, n) + outer(c(0, 0.5, 3, 0, 0.5, 1), d$x[, 1])
  values[cbind(rep(4:6, 5), sample(n, 15))] <- NA

  curve_of <- function(d) {
    if (competing) survfit(Surv(entry, time, state) ~ 1, d, id = id)
    else survfit(Surv(entry, time, status) ~ 1, d)
  }
  risk_by <- function(d, times) {
    at <- summary(curve_of(d), times = times, extend = TRUE)
    if (competing) at$pstate[, 2] else 1 - at$surv
  }
  times <- c(2, 5, horizon, 15)
  never <- ifelse(d$status == 2, 1e6, d$time)
  found <- list(
    time = d$time, status = d$status, entry = if (delayed) d$entry, x = d$x, values = values,
    table = cbind(coef(fit), sqrt(diag(fit$var))), score_test = fit$score, risk = risk,
    scan = t(apply(values, 1, function(v) first(cox(v)))),
    adjusted_scan = t(apply(values, 1, function(v) first(cox(cbind(v, d$x[, 1:2]))))),
    times = times, incidence = risk_by(d, times),
    harrell = concordance(Surv(entry, never, status == 1) ~ score, d, reverse = TRUE)$concordance,
    net_benefit = if (!delayed) sapply(thresholds, function(p) {
      among <- risk_by(d[risk >= p, ], horizon)
      mean(risk >= p) * (among - (1 - among) * p / (1 - p))
    }))

  if (!competing) found$zph <- cox.zph(fit, terms = FALSE)$table[, 1]
  if (!(delayed && competing)) {
    plain <- if (competing) survfit(Surv(time, state) ~ 1, d) else curve_of(d)
    band <- summary(plain, times = times)
    found$band <- if (competing) cbind(band$lower[, 2], band$upper[, 2])
                  else 1 - cbind(band$upper, band$lower)
  }
  if (delayed) {
    # Each patient's share of the all-cause Kaplan-Meier curve, as the weight of their outcome.
    free <- survfit(Surv(entry, time, status > 0) ~ 1, d)
    step <- match(d$time, free$time)
    followed <- d$entry <= horizon & d$time > horizon
    weight <- ifelse(d$time <= horizon, (d$status > 0) * c(1, free$surv)[step] / free$n.risk[step],
                     followed * summary(free, times = horizon)$surv / sum(followed))
    found$brier <- sum(weight * (risk - (d$status == 1 & d$time <= horizon))^2)
  } else {
    scored <- Score(list(model = risk), Hist(time, status) ~ 1, d[c("time", "status")],
                    times = horizon, cause = 1, se.fit = FALSE)
    found$null_brier <- scored$Brier$score$Brier[1]
    found$brier <- scored$Brier$score$Brier[2]
    found$auc <- scored$AUC$score$AUC
    found$cuminc <- unname(timepoints(cuminc(d$time, d$status), times)$est[1, ])
  }
  if (!tied) {  # cmprsk has Breslow's ties only
    fine_gray <- crr(d$time, d$status, d$x, gtol = 1e-12, maxiter = 50)
    predicted <- predict(fine_gray, d$x)
    found$crr <- fine_gray$coef
    found$crr_risk <- predicted[sum(predicted[, 1] <= horizon), -1]
  }
  Filter(Negate(is.null), found)
}

packages <- c("survival", "cmprsk", "riskRegression")
jsonlite::write_json(
  list(versions = sapply(packages, packageDescription, fields = "Version", simplify = FALSE),
       horizon = horizon, thresholds = thresholds,
       plain = answers(FALSE, FALSE), delayed = answers(TRUE, FALSE),
       competing = answers(FALSE, TRUE), both = answers(TRUE, TRUE),
       untied = answers(FALSE, TRUE, tied = FALSE)),
  "tests/reference/follow_up.json", digits = I(11), na = "null", auto_unbox = TRUE)
