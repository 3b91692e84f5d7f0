name: nightly soak

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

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
      - name: Soak
        id: soak
        run: make soak DURATION=4h SEEDS=${{ github.run_number }}${{ matrix.seed }}
      - name: Shrink the failure
        if: failure() && steps.soak.outcome == 'failure'
        timeout-minutes: 90  # so that the job has time left to upload
        run: .venv/bin/camrig shrink runs/latest --budget 80m --out shrunk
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
