# usage: clients.sh publish_NAME|fetch_NAME
# publish_NAME lays out one package as its registry would, in $SITE/HOST. fetch_NAME installs it with the real client, and prints "pad's code".
set -eu
SITE=$PWD/site
PATH=$CLIENTS/bin:$CLIENTS/lib/dotnet:$PATH
HOME=$(mktemp -d)
export HOME PATH
cd "$HOME"
code="pad's code"

put() { mkdir -p "$(dirname "$SITE/$1")" && if [ -e "$SITE/$1" ]; then cat >/dev/null; else cat >"$SITE/$1"; fi; } # a registry changes no release
sum() { sha256sum <"$SITE/$1" | cut -d' ' -f1; }
source_file() { mkdir -p "$(dirname "$1")" && echo "$code" >"$1"; }

publish_maven() {
	dir=repo.maven.apache.org/maven2/org/example/pad/1.0.0
	echo '<project><modelVersion>4.0.0</modelVersion><groupId>org.example</groupId><artifactId>pad</artifactId><version>1.0.0</version></project>' | put $dir/pad-1.0.0.pom
	source_file code && zip -q - code | put $dir/pad-1.0.0.jar
}
fetch_maven() {
	echo '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>b</artifactId><version>1</version><build><extensions>
		<extension><groupId>org.example</groupId><artifactId>pad</artifactId><version>1.0.0</version></extension></extensions></build></project>' >pom.xml
	MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' mvn -B -Dmaven.repo.local="$HOME/m2" validate
	unzip -p m2/org/example/pad/1.0.0/pad-1.0.0.jar
}

publish_gradle() { publish_maven; }
fetch_gradle() {
	echo 'repositories { mavenCentral() }; configurations { a }; dependencies { a "org.example:pad:1.0.0" }
		task get { doLast { println zipTree(configurations.a.singleFile).singleFile.text } }' >build.gradle
	GRADLE_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' gradle --no-daemon -g "$HOME/g" -q get
}

publish_gem() {
	source_file lib/code
	echo 'Gem::Specification.new { |s| s.name, s.version, s.summary, s.authors, s.files = "pad", "1.0.0", "a test", ["a test"], ["lib/code"] }' >pad.gemspec
	gem build -q pad.gemspec && put rubygems.org/gems/pad-1.0.0.gem <pad-1.0.0.gem
	printf -- '---\n1.0.0 |checksum:%s\n' "$(sum rubygems.org/gems/pad-1.0.0.gem)" | put rubygems.org/info/pad
	printf -- '---\npad 1.0.0 %s\n' "$(md5sum <"$SITE/rubygems.org/info/pad" | cut -d' ' -f1)" | put rubygems.org/versions
	cp -r "$SITE/rubygems.org" "$SITE/index.rubygems.org"
}
fetch_gem() {
	printf 'source "https://rubygems.org"\ngem "pad"\n' >Gemfile
	BUNDLE_PATH=gems bundle install
	cat gems/ruby/*/gems/pad-1.0.0/lib/code
}

publish_nuget() {
	source_file code
	echo '<package><metadata><id>pad</id><version>1.0.0</version><authors>a test</authors><description>a test</description></metadata></package>' >pad.nuspec
	zip -q pad.zip code pad.nuspec && put api.nuget.org/flat/pad/1.0.0/pad.1.0.0.nupkg <pad.zip
	echo '{"versions": ["1.0.0"]}' | put api.nuget.org/flat/pad/index.json
	echo '{"version": "3.0.0", "resources": [{"@id": "https://api.nuget.org/flat/", "@type": "PackageBaseAddress/3.0.0"}]}' | put api.nuget.org/v3/index.json
}
fetch_nuget() {
	export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=0 DOTNET_EnableWriteXorExecute=0 DOTNET_TieredPGO=0
	echo '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>
		<ItemGroup><PackageReference Include="pad" Version="1.0.0"/></ItemGroup></Project>' >a.csproj
	dotnet restore
	cat .nuget/packages/pad/1.0.0/code
}

publish_composer() {
	commit=0123456789012345678901234567890123456789
	source_file pad/code && zip -qr pad.zip pad && put api.github.com/repos/a/pad/zipball/$commit <pad.zip
	echo '{"packages": [], "metadata-url": "/p2/%package%.json"}' | put repo.packagist.org/packages.json
	echo '{"packages": {"a/pad": [{"name": "a/pad", "version": "1.0.0",
		"dist": {"type": "zip", "url": "https://api.github.com/repos/a/pad/zipball/'$commit'", "reference": "'$commit'"}}]}}' | put repo.packagist.org/p2/a/pad.json
}
fetch_composer() {
	COMPOSER_ALLOW_SUPERUSER=1 composer require -n a/pad:1.0.0
	cat vendor/a/pad/code
}

publish_hex() {
	export LANG=C.UTF-8
	source_file lib/code
	echo 'defmodule P do use Mix.Project
		def project, do: [app: :pad, version: "1.0.0", description: "a test", package: [licenses: ["MIT"], links: %{}]] end' >mix.exs
	openssl genrsa -out key.pem
	mkdir -p "$SITE/repo.hex.pm/tarballs"
	mix 'do' hex.build -o "$SITE/repo.hex.pm/tarballs/pad-1.0.0.tar" + hex.registry build "$SITE/repo.hex.pm" --name=hexpm --private-key=key.pem
}
fetch_hex() {
	echo 'defmodule A do use Mix.Project
		def project, do: [app: :a, version: "1.0.0", deps: [{:pad, "1.0.0"}]] end' >mix.exs
	LANG=C.UTF-8 HEX_UNSAFE_REGISTRY=1 HEX_HTTP_TIMEOUT=120 mix deps.get # the stand-in cannot sign as Hex
	cat deps/pad/lib/code
}

publish_pub() {
	spec='{"name": "pad", "version": "1.0.0", "environment": {"sdk": "^3.0.0"}}'
	source_file code && echo "$spec" >pubspec.yaml && tar cz code pubspec.yaml | put pub.dev/api/archives/pad-1.0.0.tar.gz
	echo '{"name": "pad", "versions": [{"version": "1.0.0", "pubspec": '"$spec"', "archive_url": "https://pub.dev/api/archives/pad-1.0.0.tar.gz"}]}' | put pub.dev/api/packages/pad
}
fetch_pub() {
	echo '{"name": "a", "environment": {"sdk": "^3.0.0"}, "dependencies": {"pad": "1.0.0"}}' >pubspec.yaml
	dart pub get
	cat .pub-cache/hosted/pub.dev/pad-1.0.0/code
}

publish_rustup() {
	target=$(uname -m)-unknown-linux-gnu
	file=static.rust-lang.org/dist/2026-01-01/rustc-1.0.0-$target.tar.gz
	source_file r/rustc/share/code && echo file:share/code >r/rustc/manifest.in && echo rustc >r/components && echo 3 >r/rust-installer-version
	tar cz r | put "$file"
	there="available = true, url = 'https://$file', hash = '$(sum "$file")'"
	put static.rust-lang.org/dist/channel-rust-stable.toml <<-EOF
		manifest-version = "2"
		date = "2026-01-01"
		pkg.rustc = { version = "1.0.0", target.$target = { $there } }
		pkg.rust = { version = "1.0.0", target.$target = { $there, components = [{ pkg = "rustc", target = "$target" }], extensions = [] } }
	EOF
	sum static.rust-lang.org/dist/channel-rust-stable.toml | put static.rust-lang.org/dist/channel-rust-stable.toml.sha256
}
fetch_rustup() {
	rustup toolchain install stable --no-self-update
	cat .rustup/toolchains/*/share/code
}

publish_cargo() {
	source_file pad-1.0.0/code && source_file pad-1.0.0/src/lib.rs && printf '[package]\nname = "pad"\nversion = "1.0.0"\n' >pad-1.0.0/Cargo.toml
	tar cz pad-1.0.0 | put static.crates.io/crates/pad/1.0.0/download
	echo '{"dl": "https://static.crates.io/crates"}' | put index.crates.io/config.json
	echo '{"name": "pad", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "'"$(sum static.crates.io/crates/pad/1.0.0/download)"'"}' | put index.crates.io/3/p/pad
}
fetch_cargo() {
	source_file src/lib.rs && printf '[package]\nname = "a"\n[dependencies]\npad = "1"\n' >Cargo.toml
	cargo fetch
	cat .cargo/registry/src/*/pad-1.0.0/code
}

publish_pip() {
	file=files.pythonhosted.org/packages/pad-1.0.0-py3-none-any.whl
	source_file code && mkdir pad-1.0.0.dist-info && cd pad-1.0.0.dist-info
	printf 'Metadata-Version: 2.1\nName: pad\nVersion: 1.0.0\n' >METADATA && printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >WHEEL && : >RECORD
	cd .. && zip -qr pad.zip code pad-1.0.0.dist-info && put $file <pad.zip
	echo "<!DOCTYPE html><a href=\"https://$file\">${file##*/}</a>" | put pypi.org/simple/pad/index.html
}
fetch_pip() { pip install --target t pad && cat t/code; }
publish_uv() { publish_pip; }
fetch_uv() { uv pip install --python /usr/bin/python3 --target t pad && cat t/code; }

publish_conda() {
	index='"name": "pad", "version": "1.0.0", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"'
	source_file code && mkdir info && echo "{$index}" >info/index.json && echo code >info/files
	echo '{"paths_version": 1, "paths": [{"_path": "code", "path_type": "hardlink", "size_in_bytes": 11}]}' >info/paths.json
	tar cj code info | put conda.test/main/noarch/pad-1.0.0-0.tar.bz2
	echo '{"packages": {"pad-1.0.0-0.tar.bz2": {'"$index"', "sha256": "'"$(sum conda.test/main/noarch/pad-1.0.0-0.tar.bz2)"'"}}}' | put conda.test/main/noarch/repodata.json
}
fetch_conda() { CONDARC=/home/agent/.condarc micromamba create -y -p "$HOME/env" pad && cat env/code; }

publish_dnf() {
	printf 'Name: pad\nVersion: 1.0.0\nRelease: 1\nSummary: a test\nLicense: MIT\nBuildArch: noarch\n%%description\n%%install\necho "%s" >%%{buildroot}/code\n%%files\n/code\n' "$code" >pad.spec
	rpmbuild -bb --quiet pad.spec
	put download.fedoraproject.org/os/pad-1.0.0-1.noarch.rpm <rpmbuild/RPMS/noarch/pad-1.0.0-1.noarch.rpm
	createrepo_c -q "$SITE/download.fedoraproject.org/os"
}
fetch_dnf() {
	set -- dnf -y --installroot "$HOME/root" --releasever 43 --nogpgcheck --repofrompath fedora,https://download.fedoraproject.org/os install pad
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
	cat root/code
}

playwright() { node "$CLIENTS/node_modules/playwright-core/cli.js" "$@"; }
publish_playwright() {
	source_file ffmpeg-linux && zip -q pad.zip ffmpeg-linux
	put "$(playwright install --dry-run ffmpeg | sed -n 's|.*url: *https://||p' | head -n 1)" <pad.zip
}
fetch_playwright() { playwright install ffmpeg && cat .cache/ms-playwright/ffmpeg*/ffmpeg-linux; }

publish_npm() {
	source_file package/code && echo '{"name": "pad", "version": "1.0.0"}' >package/package.json
	tar cz package | put npm.test/pad/-/pad-1.0.0.tgz
	echo '{"name": "pad", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "pad", "version": "1.0.0",
		"dist": {"tarball": "https://npm.test/pad/-/pad-1.0.0.tgz", "shasum": "'"$(sha1sum <"$SITE/npm.test/pad/-/pad-1.0.0.tgz" | cut -d' ' -f1)"'"}}}}' | put npm.test/pad/index.html
}
fetch_npm() { npm install pad && cat node_modules/pad/code; }
publish_pnpm() { publish_npm; }
fetch_pnpm() { node "$CLIENTS/node_modules/pnpm/bin/pnpm.cjs" add pad && cat node_modules/pad/code; }
publish_yarn() { publish_npm; }
fetch_yarn() { node "$CLIENTS/node_modules/yarn/bin/yarn.js" add pad && cat node_modules/pad/code; }

publish_go() {
	source_file example.test/pad@v1.0.0/code && zip -qrD pad.zip example.test && put go.test/example.test/pad/@v/v1.0.0.zip <pad.zip
	echo 'module example.test/pad' | put go.test/example.test/pad/@v/v1.0.0.mod
	echo '{"Version": "v1.0.0"}' | put go.test/example.test/pad/@v/v1.0.0.info
}
fetch_go() { go mod download example.test/pad@v1.0.0 && cat go/pkg/mod/example.test/pad@v1.0.0/code; }

publish_deb() {
	source_file pad/code && mkdir pad/DEBIAN && printf 'Package: pad\nVersion: 1.0.0\nArchitecture: all\nMaintainer: a test\nDescription: a test\n' >pad/DEBIAN/control
	dpkg-deb -b pad pad.deb && put npm.test/apt/pad_1.0.0_all.deb <pad.deb
	printf 'Package: pad\nVersion: 1.0.0\nArchitecture: all\nFilename: pad_1.0.0_all.deb\nSize: %s\nSHA256: %s\n' "$(wc -c <pad.deb)" "$(sum npm.test/apt/pad_1.0.0_all.deb)" | put npm.test/apt/Packages
}
fetch_deb() { # over HTTPS, from a host that another preset opens
	echo 'deb [trusted=yes] https://npm.test/apt /' >sources.list && mkdir -p lists/partial
	set -- -o Dir::Etc="$HOME" -o Dir::State="$HOME" -o Dir::Cache="$HOME"
	apt-get "$@" update && apt-get "$@" download pad && dpkg-deb -x pad_1.0.0_all.deb . && cat code
}

"$1"
