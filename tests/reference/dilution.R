# Remakes dilution.json: simulated hit counts, with R's probit fit and limit of detection.
# Run from the repository root: Rscript tests/reference/dilution.R
# Needs MASS and jsonlite.
set.seed(1)
series <- function(level, n, limit, slope) {
  hits <- rbinom(length(level), n, pnorm(qnorm(0.95) + slope * log10(level / limit)))
  fit <- glm(cbind(hits, n - hits) ~ log10(level), binomial("probit"),
             control = glm.control(epsilon = 1e-14, maxit = 100))
  dose <- MASS::dose.p(fit, p = 0.95)
  margin <- qnorm(0.975) * c(attr(dose, "SE"))
  list(level = level, n = rep(n, length(level)), hits = hits, coefficients = unname(coef(fit)),
       limit = 10^(c(dose) + c(0, -margin, margin)),
       exact = c(binom.test(hits[2], n)$conf.int))
}
blanks <- round(runif(24, 0.02, 0.1), 4)
answers <- list(
  series = list(
    series(c(0.0001, 0.0003, 0.001, 0.003, 0.01), 20, 0.002, 2),
    series(c(2, 4, 8, 16, 32, 64), 12, 20, 3),
    series(c(1, 3, 10, 1e5), 8, 12, 2)
  ),
  blanks = blanks,
  limit_of_blank = unname(quantile(blanks, 0.95, type = 5))
)
jsonlite::write_json(answers, "tests/reference/dilution.json", digits = NA, auto_unbox = TRUE)
