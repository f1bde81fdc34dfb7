// SPDX-License-Identifier: LGPL-2.1-or-later
// A workload for the benchmarks: the power method, with a new vector in each step.
class Spectral {
	static double[] multiply(double[] vector) {
		double[] result = new double[vector.length];
		for (int i = 0; i < vector.length; i++)
			for (int j = 0; j < vector.length; j++)
				result[i] += vector[j] / ((i + j) * (i + j + 1) / 2 + i + 1);
		return result;
	}

	public static void main(String[] arguments) {
		double[] vector = new double[2000];
		java.util.Arrays.fill(vector, 1);
		for (int step = 0; step < 200; step++)
			vector = multiply(vector);
		System.out.println(vector[0]);
	}
}
