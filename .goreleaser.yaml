# `make dist` builds all of this into dist/, and publishes nothing.
version: 2
project_name: jetable

snapshot:
  version_template: "{{ .Env.VERSION }}"

before:
  hooks:
    # Every package has both guests, since an image may be for the other architecture.
    - scripts/dist-files build amd64 arm64

# There is a build and a package for each architecture, since each depends on its own QEMU.
builds:
  - &build
    id: amd64
    targets: [linux_amd64, darwin_amd64]
    main: ./cmd/jetable
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/jetable/jetable/internal/host/version.stamped=v{{ .Version }} {{ envOrDefault `REGISTRIES` `` }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: arm64
    targets: [linux_arm64, darwin_arm64]

archives:
  - name_template: "jetable_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - { src: build/guest/*, dst: ., strip_parent: true }
      - { src: build/man/*, dst: man, strip_parent: true }
      - { src: build/completions/*, dst: completions, strip_parent: true }
      - docs/*.md
      - README.md
      - CHANGELOG.md
      - LICENSE

nfpms:
  - &package
    id: amd64
    ids: [amd64]
    formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: |-
      Disposable machine for a coding agent
      Runs a coding agent in a throwaway virtual machine that sees one folder,
      reaches a short list of hosts and holds no key, and can undo what it did.
    homepage: https://github.com/jetable/jetable
    maintainer: The jetable project
    license: Apache-2.0
    section: devel
    contents:
      - { src: build/guest/*, dst: /usr/libexec/jetable/, file_info: { mode: 0755 } }
      - { src: build/man/*, dst: /usr/share/man/man1/, file_info: { mode: 0644 } }
      - { src: build/completions/jetable.bash, dst: /usr/share/bash-completion/completions/jetable, file_info: { mode: 0644 } }
      - { src: build/completions/jetable.fish, dst: /usr/share/fish/vendor_completions.d/jetable.fish, file_info: { mode: 0644 } }
      - { src: build/completions/jetable.zsh, dst: /usr/share/zsh/vendor-completions/_jetable, file_info: { mode: 0644 }, packager: deb }
      - { src: build/completions/jetable.zsh, dst: /usr/share/zsh/site-functions/_jetable, file_info: { mode: 0644 }, packager: rpm }
      - { src: docs/*.md, dst: /usr/share/doc/jetable/, file_info: { mode: 0644 } }
      - { src: CHANGELOG.md, dst: /usr/share/doc/jetable/CHANGELOG.md, file_info: { mode: 0644 } }
      - { src: LICENSE, dst: /usr/share/doc/jetable/copyright, file_info: { mode: 0644 } }
    # Only Debian and Ubuntu build images on the host.
    overrides:
      deb:
        dependencies: ["qemu-system-x86 (>= 1:7.2)", mmdebstrap, uidmap, ca-certificates]
      rpm:
        dependencies: [/usr/bin/qemu-system-x86_64, ca-certificates]
  - <<: *package
    id: arm64
    ids: [arm64]
    overrides:
      deb:
        dependencies: ["qemu-system-arm (>= 1:7.2)", mmdebstrap, uidmap, ca-certificates]
      rpm:
        dependencies: [/usr/bin/qemu-system-aarch64, ca-certificates]

brews:
  - directory: Formula
    skip_upload: true
    repository: { owner: jetable, name: homebrew-tap }
    url_template: "https://github.com/jetable/jetable/releases/download/v{{ .Version }}/{{ .ArtifactName }}"
    homepage: https://github.com/jetable/jetable
    description: Disposable machine for a coding agent
    license: Apache-2.0
    dependencies: [{ name: qemu }]
    install: |
      bin.install "jetable"
      (libexec/"jetable").install Dir["jetable-guest-*"]
      man1.install Dir["man/*"]
      bash_completion.install "completions/jetable.bash" => "jetable"
      zsh_completion.install "completions/jetable.zsh" => "_jetable"
      fish_completion.install "completions/jetable.fish"
    test: |
      assert_match version.to_s, shell_output("#{bin}/jetable version")

checksum:
  name_template: checksums.txt

changelog:
  disable: true
