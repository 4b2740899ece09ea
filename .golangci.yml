version: "2"

linters:
  default: standard
  enable:
    - bodyclose # a leaked response holds a connection
    - durationcheck
    - errorlint # faults are told apart through wrapped errors
    - gocheckcompilerdirectives # a misspelt //go: line is ignored silently
    - nolintlint
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
