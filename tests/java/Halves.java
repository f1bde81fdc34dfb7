// SPDX-License-Identifier: LGPL-2.1-or-later
// Half the smallest normal number: interpreted, compiled, and in a new thread.
// Then a remainder, for which newer JVMs round toward zero for a moment.
// With an argument, it makes the file "ready" and waits for the file "go".
import java.io.File;

class Halves {
	static volatile double tiny = Double.MIN_NORMAL, half = 0.5;
	static volatile double large = 1e17, divisor = 0.3;

	static double product() {
		return tiny * half;
	}

	static void show(double value) {
		System.out.print(Long.toHexString(Double.doubleToRawLongBits(value)));
		System.out.print(' ');
	}

	public static void main(String[] arguments) throws Exception {
		if (arguments.length > 0 && new File("ready").createNewFile())
			while (!new File("go").exists())
				Thread.sleep(10);
		show(product());
		double last = 1;
		for (int i = 0; i < 200000; i++)
			last = product();
		show(last);
		Thread other = new Thread() {
			public void run() {
				show(product());
			}
		};
		other.start();
		other.join();
		System.out.println(Double.toHexString(large % divisor));
	}
}
