// SPDX-License-Identifier: LGPL-2.1-or-later
// Where strictfp matters: see docs/java.md. Build it with javac --release 8.
class Strict {
	static volatile double tiny = 0x1p-1000, huge = 0x1p1000, sink;

	static double loose(double a, double b) {
		return a * a * b;
	}

	static strictfp double strict(double a, double b) {
		return a * a * b;
	}

	static void show(String when) {
		System.out.println(when + ": " + Double.toHexString(loose(tiny, huge))
			+ ", strictfp: " + Double.toHexString(strict(tiny, huge)));
	}

	public static void main(String[] arguments) throws Exception {
		show("interpreted");
		for (int i = 0; i < 1000000; i++)
			sink = loose(i, 2) + strict(i, 2);
		Thread.sleep(200);
		show("compiled");
	}
}
