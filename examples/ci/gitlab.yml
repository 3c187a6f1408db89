# Copy into .gitlab-ci.yml, and add the variable GAME_URL and a pipeline schedule. The runner needs trainbot on its PATH.
nightly:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
    - if: $CI_PIPELINE_SOURCE == "web" # "New pipeline", where NEW_BASELINE=true accepts a worse run
  resource_group: nightly # two runs at once would load the same server
  script:
    - BUILD=$CI_COMMIT_SHORT_SHA examples/ci/nightly.sh "$GAME_URL"
  cache:
    key: baseline
    paths: [baseline]
  artifacts:
    when: always
    paths: [report]
    exclude: ["report/earlier/**/*"]
    reports:
      junit: report/junit.xml
