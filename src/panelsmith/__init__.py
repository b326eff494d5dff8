"""Small cancer marker panels whose reported performance holds on new patients."""
