#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# usage: install_story.sh OLD NEW, in the scratch system, which has the kernel OLD but not NEW.
# Installs and removes parprof in each documented way. test_install.py judges what each step left.
old=$1 new=$2

# step NAME COMMAND...
step() {
	result=/mnt/steps/$1
	shift
	mkdir -p "$result"
	"$@" >"$result/output" 2>&1
	echo $? >"$result/status"
	dkms status >"$result/dkms"
	find /etc /lib/modules/*/updates /usr/src /usr/bin /usr/local /usr/share /var/lib/dkms /var/log \
		-path '*parprof*' ! -path '/usr/src/linux-*' >"$result/files" 2>/dev/null
	# All that modprobe and parprof's advice look at, for a guest to unpack.
	tar -cf "$result/state.tar" --ignore-failed-read /var/lib/dkms /var/log/parprof \
		/usr/lib/modules/*/modules.dep /usr/lib/modules/*/updates \
		--no-recursion /usr/lib/modules/*/build/include 2>/dev/null
}

in_source() {
	make --no-print-directory -C /mnt/source "$@"
}

profile() {
	"$1" record -o /tmp/sleep.data -- sleep 0.2 && "$1" report -i /tmp/sleep.data --json >"$result/report"
}

cd /root || exit
# Nothing boots from this system, so it need not spend time on an initramfs.
rm /etc/kernel/postinst.d/tiny-initramfs

step make-without-headers in_source install-dkms KERNEL="$new"
step make in_source install-dkms KERNEL="$old"
step hook-without-headers dpkg -i /debs/linux-image-*.deb

source=$(echo /usr/src/parprof-*)
cp "$source/Kbuild" /tmp/Kbuild
echo "\$(error this kernel has changed)" >>"$source/Kbuild"
step broken-headers dpkg -i /debs/linux-headers-*.deb /debs/linux-kbuild-*.deb
step broken-image dpkg-reconfigure "linux-image-$new"
mv /etc/kernel/postinst.d/parprof /tmp/hook
step broken-without-hook dpkg-reconfigure "linux-image-$new"
mv /tmp/hook /etc/kernel/postinst.d/parprof
cp /tmp/Kbuild "$source/Kbuild"
step mended dpkg-reconfigure "linux-image-$new"
step unmake in_source uninstall-dkms

step packages dpkg -i /mnt/parprof_*.deb /mnt/parprof-dkms_*.deb
step make-over-package in_source install-dkms KERNEL="$old"
rm -r /mnt/source
step profile-packaged profile parprof
step profile-prefix profile "/mnt/a prefix/bin/parprof"
cp /usr/bin/parprof /mnt/parprof
step purge dpkg --purge parprof parprof-dkms
