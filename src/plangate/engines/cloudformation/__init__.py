"""Reads a CloudFormation change set."""
