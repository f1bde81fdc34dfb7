// SPDX-License-Identifier: LGPL-2.1-or-later
// A digest of StrictMath, which is C in older JVMs, and alike on every platform.
class Series {
	public static void main(String[] arguments) {
		long digest = 0;
		for (double x = 0.37; x < 700; x += 0.37)
			digest = digest * 31 + Double.doubleToLongBits(
				StrictMath.sin(x) + StrictMath.log(x) * StrictMath.atan(x));
		System.out.println(digest);
	}
}
