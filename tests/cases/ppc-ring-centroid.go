// SPDX-License-Identifier: LGPL-2.1-or-later

// A geometry test compares a polygon's area and centroid with stored values.
package main

import "fmt"

var ring = [][2]float64{{0.1, 0.3}, {4.7, 0.2}, {5.3, 3.9}, {2.2, 6.1}, {-0.7, 3.3}, {0.1, 0.3}}

func centroid(r [][2]float64) (area, cx, cy float64) {
	for i := 1; i < len(r); i++ {
		p, q := r[i-1], r[i]
		w := p[0]*q[1] - q[0]*p[1]
		area += w
		cx += (p[0] + q[0]) * w
		cy += (p[1] + q[1]) * w
	}
	return area / 2, cx / (3 * area), cy / (3 * area)
}

func main() {
	for k := 0; k < 3; k++ {
		fmt.Println(centroid(ring))
		for i := range ring {
			ring[i][0] += 101.3
			ring[i][1] -= 47.9
		}
	}
}
