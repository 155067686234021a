# SPDX-License-Identifier: MIT
# 64 interpreter threads each fill and thin a hash, and hand results to one another.
install_packages perl

cat >in.pl <<'END'
use threads; use Thread::Queue;
my $queue = Thread::Queue->new;
$_->join for map { threads->create(sub {
	my %h; srand shift;
	for my $round (1 .. 10) {
		push @{$h{"key" . int rand 3000}}, "v" x (10 + rand 200) for 1 .. 5000;
		$queue->enqueue(join ",", map { @$_ } delete @h{grep { /[1-7]$/ } keys %h});
		$queue->dequeue;
	}
}, $_) } 1 .. 64;
END
command=(perl in.pl)
