"""Fitted models: scorers, decision rules, feature alignment and the model file."""
