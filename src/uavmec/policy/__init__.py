"""Policies: ONNX bundles and rule-based baselines."""
