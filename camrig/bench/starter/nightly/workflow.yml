name: nightly soak

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  SCENARIO: scenario.yaml
  # What pip installs camrig from: a git URL, or a wheel or directory in this repository.
  CAMRIG_SOURCE: ${{ vars.CAMRIG_SOURCE }}

jobs:
  soak:
    runs-on: ubuntu-24.04
    timeout-minutes: 350  # a hosted job is ended at 360
    strategy:
      fail-fast: false
      matrix:
        seed: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Let user namespaces keep their capabilities
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install camrig, and here also your own software
        run: pip install "${CAMRIG_SOURCE:?set the repository variable CAMRIG_SOURCE}"
      - name: Soak
        id: soak
        run: camrig soak "$SCENARIO" --duration 4h --seed ${{ github.run_number }}${{ matrix.seed }}
      - name: Shrink the failure
        if: failure() && steps.soak.outcome == 'failure'
        timeout-minutes: 90  # so that the job has time left to upload
        run: camrig shrink runs/latest --budget 80m --out shrunk
      # Named one by one: the rest of a run holds footage, logs and the scenario's passwords.
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: soak-${{ matrix.seed }}
          path: |
            runs/latest/report.html
            runs/latest/junit.xml
            runs/latest/result.json
            shrunk/schedule.yaml
