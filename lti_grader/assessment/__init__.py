"""Evidence, model, calibration and back-test: plain records in, plain records out."""
