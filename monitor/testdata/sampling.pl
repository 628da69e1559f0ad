# Writes sampling.json, the vectors that the Go and Python clients both test against:
#
#     perl sampling.pl > sampling.json
#
# It is Perl so that it shares no code, and no MD5, with either client.
use strict;
use warnings;
use utf8;
use Digest::MD5 'md5_hex';
use Encode 'encode';
use JSON::PP;
use Math::BigInt;

my @ids = ('', 'a', ' a', 'A', '0', '요청-7', '请求', '🙂', 'x' x 200,
    '123e4567-e89b-12d3-a456-426614174000', map { "req-$_" } 1 .. 20);
my $json = JSON::PP->new->utf8->allow_nonref;
my @rows;
for my $id (@ids) {
    my $h = Math::BigInt->from_hex(md5_hex(encode('UTF-8', $id)));
    my $bucket = (($h % 100) * 10_000 + ($h / 100) % 10_000)->numify;
    # The last two rates lie on either side of this id's own threshold.
    for my $millionths (0, 70_000, 1_000_000, $bucket, $bucket + 1) {
        push @rows, sprintf '{"request_id": %s, "rate": %.6f, "sampled": %s}',
            $json->encode($id), $millionths / 1e6, $bucket < $millionths ? 'true' : 'false';
    }
}
print "[\n", join(",\n", @rows), "\n]\n";
