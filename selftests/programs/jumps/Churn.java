// SPDX-License-Identifier: GPL-2.0-only

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.TreeMap;

/**
 * Answers each line of input with a checksum of work that keeps a JVM busy: threads,
 * compilation, collections, and exceptions that start as faults.
 */
public class Churn extends Thread {
	private long sum;

	private static int length(String text, int divisor) {
		try {
			return text.length() / divisor;
		} catch (NullPointerException | ArithmeticException e) {
			return -1;
		}
	}

	@Override
	public void run() {
		TreeMap<String, int[]> map = new TreeMap<>();

		for (int i = 0; i < 3000; i++) {
			String key = Integer.toString(i * 7919 % 1009);

			map.put(key, new int[i % 200]);
			sum = sum * 31 + length(i % 500 == 0 ? null : key, i % 700) + map.size();
		}
	}

	public static void main(String[] arguments) throws Exception {
		BufferedReader input = new BufferedReader(new InputStreamReader(System.in));

		System.out.println("ready");
		while (input.readLine() != null) {
			Churn[] threads = { new Churn(), new Churn(), new Churn() };
			long sum = 0;

			for (Churn thread : threads)
				thread.start();
			System.gc();
			for (Churn thread : threads) {
				thread.join();
				sum += thread.sum;
			}
			System.out.println(sum);
		}
	}
}
