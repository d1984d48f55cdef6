# SPDX-License-Identifier: GPL-2.0-or-later
# Debian packages that are unpacked into the user's cache, not installed. Root is not needed.

# Prints the cache's folder NAME. If it is not there yet, FUNCTION first fills it: it runs in that
# folder, and can use apt_show and apt_unpack.
# cached NAME FUNCTION
cached() {
	local folder=${XDG_CACHE_HOME:-$HOME/.cache}/hrsampler/$1 lock

	if [[ ! -e $folder/whole ]]; then
		mkdir -p "${folder%/*}"
		exec {lock}>"$folder.lock"
		flock "$lock"
		[[ -e $folder/whole ]] || fill_folder "$folder" "$2" >&2
	fi
	[[ -e $folder/whole ]] && echo "$folder"
}

# The Debian release whose backports have the newest kernel.
export NEWEST_SUITE=trixie

# With package lists of our own: the system's may be stale, and only root can refresh them.
private_apt() {
	"apt-$1" -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt" \
		-o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3 -o Acquire::Languages=none "${@:2}"
}

fill_folder() (
	set -e
	# What is built here is another project's, and must not get the options of our make.
	unset MAKEFLAGS MFLAGS MAKELEVEL
	rm -rf "$1"
	mkdir -p "$1/apt/lists/partial" "$1/apt/archives/partial"
	cd "$1" || exit
	private_apt get -qq update
	"$2"
	rm -rf apt
	: >whole
)

apt_show() {
	private_apt cache show --no-all-versions "$1"
}

# Unpacks the packages into tree/.
apt_unpack() {
	local package

	echo "Fetching $* into $PWD"
	(cd apt && private_apt get -qq download "$@")
	for package in apt/*.deb; do
		dpkg-deb --extract "$package" tree
	done
}

# Turns our apt to other suites, on the mirror that this machine uses. What the dpkg status file
# lists counts as installed.
# switch_apt STATUS-FILE SUITE...
switch_apt() {
	local mirror suite

	# shellcheck disable=SC2016 # apt fills it in.
	mirror=$(private_apt get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	for suite in "${@:2}"; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >apt/sources.list
	cat "$1" >apt/status
	printf '%s "%s";\n' Dir::Etc::SourceList "$PWD/apt/sources.list" Dir::Etc::SourceParts - \
		Dir::State::Status "$PWD/apt/status" Debug::NoLocking true >apt/apt.conf
	export APT_CONFIG=$PWD/apt/apt.conf
	private_apt get -qq update
}

# switch_apt_to_backports RELEASE STATUS-FILE
switch_apt_to_backports() {
	switch_apt "$2" "$1" "$1-backports"
}

# apt_unpack_with_dependencies SUITE PACKAGE...
apt_unpack_with_dependencies() {
	local package

	echo "Fetching $2 from $1 into $PWD"
	private_apt get -qq install --download-only --no-install-recommends --target-release "$@"
	for package in apt/archives/*.deb; do
		dpkg-deb --extract "$package" tree
	done
}
