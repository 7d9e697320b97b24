"""Fitting the skim model, which is the model that answers on the device."""
