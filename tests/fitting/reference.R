# Writes policies.csv, which is made up, and reference.json, R's answers for it:  Rscript reference.R
library(MASS)
library(sandwich)
library(nnet)

set.seed(8)
n <- 60
d <- data.frame(
  region = sample(c("east", "north", "south"), n, TRUE), smoker = sample(c("no", "yes"), n, TRUE),
  age = sample(20:70, n, TRUE), exposure = round(runif(n, 0.5, 3), 2), w = sample(1:4, n, TRUE),
  agent = sample(letters[1:9], n, TRUE), year = sample(2001:2006, n, TRUE), tries = sample(3:12, n, TRUE)
)
eta <- 0.02 * (d$age - 45) + 0.5 * (d$region == "north")
d$claims <- rnbinom(n, mu = 2 * d$exposure * exp(eta), size = 3)
d$cost <- round(rgamma(n, 4, 4) * exp(3 + eta), 2)
d$wins <- rbinom(n, d$tries, plogis(eta))
d$lapsed <- ifelse(runif(n) < plogis(2 * eta), "yes", "no")
d$age[c(5, 31)] <- NA
write.csv(d, "policies.csv", row.names = FALSE, quote = FALSE, na = "")

tight <- glm.control(1e-14, 200)
polish <- function(fit) update(fit, start = coef(fit))  # so that the working weights are those of the optimum
fits <- list(
  poisson = glm(claims ~ region + age, poisson, d, offset = log(exposure), control = tight),
  gamma = glm(cost ~ smoker * log(age) + region, Gamma("log"), d, weights = w, control = tight),
  gaussian = glm(cost ~ region + poly(age, 2), gaussian, na.omit(d), weights = w, control = tight),
  binomial = glm(cbind(wins, tries - wins) ~ age + smoker, binomial, d, control = tight),
  probit = glm(factor(lapsed) ~ age + region, binomial("probit"), d, control = tight),
  no_intercept = glm(claims ~ 0 + age + offset(log(exposure)), poisson, d, control = tight),
  quasi = glm(claims ~ region + age, quasipoisson, d, offset = log(exposure), control = tight)
)
fits <- lapply(fits, function(fit) polish(polish(fit)))
fits$negative_binomial <- glm.nb(claims ~ region + age + offset(log(exposure)), d, control = glm.control(1e-12, 200))

new <- data.frame(region = c("south", "north"), smoker = c("yes", "no"), age = c(33, 61), exposure = c(1, 2.5))
se <- function(covariance) sqrt(diag(covariance))
types <- c("HC0", "HC1", "HC2", "HC3")
describe <- function(fit) {
  link <- predict(fit, new, se.fit = TRUE)
  c(
    list(
      coef = coef(fit), se = se(vcov(fit)), p_values = coef(summary(fit))[, 4], dispersion = summary(fit)$dispersion,
      deviance = deviance(fit), null_deviance = fit$null.deviance, df_residual = fit$df.residual, df_null = fit$df.null,
      aic = AIC(fit), bic = BIC(fit), fitted = head(fitted(fit), 4), leverage = head(hatvalues(fit), 4),
      link = link$fit, link_se = link$se.fit, mean = predict(fit, new, type = "response"),
      two_way = suppressWarnings(se(vcovCL(fit, cluster = ~ agent + year)))
    ),
    setNames(lapply(types, function(type) se(vcovHC(fit, type))), types),
    setNames(lapply(types, function(type) se(vcovCL(fit, ~agent, type))), paste0("clustered_", types)),
    sapply(c(deviance_residuals = "deviance", pearson_residuals = "pearson", response_residuals = "response",
             working_residuals = "working"), function(type) head(residuals(fit, type), 4), simplify = FALSE)
  )
}
answers <- lapply(fits, describe)
answers$negative_binomial$theta <- fits$negative_binomial$theta

smaller <- glm(claims ~ age, poisson, d, offset = log(exposure), control = tight)
classes <- multinom(relevel(factor(region), "south") ~ age, d, reltol = 1e-15, Hess = TRUE, trace = FALSE)
answers$others <- list(
  lr_test = unlist(anova(smaller, fits$poisson, test = "LRT")[2, c("Deviance", "Df", "Pr(>Chi)")]),
  prediction_interval = t(predict(lm(cost ~ region + age, d), new, interval = "prediction", level = 0.9)),
  spline = predict(lm(cost ~ splines::ns(age, 4), d), data.frame(age = c(10, 33, 61))),
  classes_coef = coef(classes), classes_se = summary(classes)$standard.errors, classes_aic = AIC(classes)
)

array <- function(x) paste0("[", paste(ifelse(is.finite(x), sprintf("%.9g", as.numeric(x)), "null"), collapse = ", "), "]")
object <- function(x, show, indent) {
  paste0("{\n", paste0(indent, "  \"", names(x), "\": ", sapply(x, show), collapse = ",\n"), "\n", indent, "}")
}
writeLines(object(answers, function(x) object(x, array, "  "), ""), "reference.json")
