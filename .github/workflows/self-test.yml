# The self-test on real hardware, which the project's own tests cannot reach: see "Platforms" in docs/install.md.
name: self-test

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  self-test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, accelerator: kvm }
          - { runner: macos-15-intel, accelerator: hvf }
          # These runners have no hypervisor, so this one tests the fall back to emulation.
          - { runner: macos-15, accelerator: tcg }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod

      - name: Install QEMU, and open KVM to the user
        if: runner.os == 'Linux'
        run: |
          scripts/install-tools run
          echo 'KERNEL=="kvm", GROUP="kvm", MODE="0666", OPTIONS+="static_node=kvm"' | sudo tee /etc/udev/rules.d/99-kvm.rules
          sudo udevadm control --reload-rules
          sudo udevadm trigger --settle --name-match=kvm
      - name: Install QEMU
        if: runner.os == 'macOS'
        run: brew install qemu

      - name: Self-test
        run: |
          CGO_ENABLED=0 go install ./cmd/jetable
          "$(go env GOPATH)/bin/jetable" doctor --self-test | tee "$RUNNER_TEMP/report"
          grep 'self-test passed.*accelerator ${{ matrix.accelerator }}' "$RUNNER_TEMP/report"
