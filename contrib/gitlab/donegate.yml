# Fails a merge request whose work is unfinished. It needs the CI/CD variables DONEGATE_URL and DONEGATE_SHA256, and
# for deferring by a label, GITLAB_TOKEN with the scope read_api.
donegate:
  image: buildpack-deps:bookworm-scm
  needs: []
  inherit:
    default: false
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    DONEGATE_LABEL: defer-unfinished
  script:
    - program=$(mktemp)
    - curl --fail --silent --show-error --location --retry 3 --output "$program" "${DONEGATE_URL:?}"
    - echo "${DONEGATE_SHA256:?}  $program" | sha256sum --check --quiet
    - chmod +x "$program"
    - >-
      "$program" check --fetch --head HEAD --defer-label "$DONEGATE_LABEL"
      --write gitlab=donegate-code-quality.json
  artifacts:
    when: always
    reports:
      codequality: donegate-code-quality.json
