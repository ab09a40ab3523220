"""Estimates of exam marks: training the model, assessing students and releasing the results."""
