version: "2"
run:
  build-tags: [external]
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - misspell
    - modernize
    - revive
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - (io.Closer).Close
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
