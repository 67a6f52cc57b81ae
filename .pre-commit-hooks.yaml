- id: plangate-check
  name: plangate check
  description: Check the infrastructure source that this commit changes.
  entry: plangate check
  language: python
  pass_filenames: false
  require_serial: true
  # Any file can hold a secret, or be read by a stack. plangate works out for itself what changed.
  always_run: true
