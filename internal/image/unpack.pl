#!/usr/bin/perl
# Stands before dpkg while an image is built. dpkg unpacks one package at a time, which is most of a build.
#
# So of those that apt hands over in a folder, the ones that run nothing as they are unpacked go to other dpkgs,
# each with a root and a database of its own. Their files and records are then moved here. Whatever fails
# or collides is left in the folder for the real dpkg, which also configures every package as usual.
my ($dpkg, $database, $sides, $batch) = ('/usr/bin/dpkg', '/var/lib/dpkg', '/.unpacking', 16);
exec $dpkg, @ARGV unless grep($_ eq '--unpack', @ARGV) && grep($_ eq '--recursive', @ARGV);

sub names { opendir my $dir, $_[0] or die "$_[0]: $!"; sort grep !/^\.\.?$/, readdir $dir }
sub text  { open my $file, '<', $_[0] or return ''; local $/; <$file> }
sub put   { open my $file, $_[0], $_[1] or die "$_[1]: $!"; print $file $_[2]; close $file or die "$_[1]: $!" }

# unpack_aside is a child's whole life. It leaves the packages' names in $side/done.
sub unpack_aside {
	my ($side, @debs) = @_;
	mkdir "$side$_" for '', qw(/root /db /db/info /db/updates);
	open STDOUT, '>', '/dev/null';
	open STDERR, '>', '/dev/null';
	@debs = grep {
		open my $parts, '-|', 'dpkg-deb', '--info', $_, 'preinst', 'triggers';
		!grep !/^(activate|# |$)/, <$parts>;
	} @debs;
	put '>', "$side/db/$_", text "$database/$_" for qw(diversions statoverride info/format);
	exit 1 if !@debs || system $dpkg, "--instdir=$side/root", "--admindir=$side/db", qw(--force-depends --no-triggers --unpack), @debs;
	unlink "$side/db/info/format";
	put '>', "$side/done", join "\n", @debs;
	exit 0;
}

# move puts what is in one folder into another. It replaces nothing, and reports whether it had no need to.
sub move {
	my ($from, $to) = @_;
	for (names $from) {
		if (!lstat "$to/$_") { rename "$from/$_", "$to/$_" or return 0 }
		else { !-l "$from/$_" && -d _ && -d "$to/$_" && move("$from/$_", "$to/$_") or return 0 }
	}
	return 1;
}

my $folder = $ARGV[-1];
my %known = map { $_ => 1 } text("$database/status") =~ /^Package: (.+)$/mg;
my @waiting = sort { -s $b <=> -s $a } map "$folder/$_", grep { /^\d+-([^_]+)_/ && !$known{$1} } names $folder;
my ($batches, $room, @batches) = (int((@waiting + $batch - 1) / $batch), int `nproc`);
push @{ $batches[$_ % $batches] }, $waiting[$_] for 0 .. $#waiting;

mkdir $sides;
for my $n (0 .. $#batches) {
	wait if $room-- <= 0;
	unpack_aside "$sides/$n", @{ $batches[$n] } unless fork // die "fork: $!";
}
1 while wait > 0;
for my $side (map "$sides/$_", 0 .. $#batches) {
	my @done = split /\n/, text "$side/done";
	next unless @done && move "$side/root", '';
	move "$side/db/info", "$database/info" or die "$side: the database has records of packages that it does not list";
	put '>>', "$database/status", "\n" . text "$side/db/status";
	unlink @done;
}
system 'rm', '-rf', $sides;

# No trigger has seen those files come.
my %watchers = reverse text("$database/triggers/File") =~ /^(\S+) (\S+)$/mg;
system 'dpkg-trigger', '--no-await', '--by-package=dpkg', $_ for values %watchers;
exec $dpkg, @ARGV if () = names $folder;
