import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/** Stores an order and its event in one transaction. The connection comes from JDBC_URL. */
public final class PlaceOrder {
    private PlaceOrder() {}

    static void placeOrder(Connection db, String id, String customer) throws SQLException {
        db.setAutoCommit(false);
        // JSON from a library such as Jackson is passed as a string, to ?::json.
        try (PreparedStatement order = db.prepareStatement(
                        "INSERT INTO orders (id, customer) VALUES (?, ?)");
                PreparedStatement event = db.prepareStatement(
                        "INSERT INTO outbox (key, payload)"
                                + " VALUES (?, json_build_object('id', ?, 'customer', ?))")) {
            // The order comes first: its lock makes the writers of one key take turns.
            order.setString(1, id);
            order.setString(2, customer);
            order.executeUpdate();
            event.setString(1, id);
            event.setString(2, id);
            event.setString(3, customer);
            event.executeUpdate();
            db.commit();
        } catch (SQLException | RuntimeException error) {
            db.rollback();
            throw error;
        }
    }

    public static void main(String[] args) throws SQLException {
        if (args.length != 2) {
            System.err.println("usage: PlaceOrder ID CUSTOMER");
            System.exit(2);
        }
        try (Connection db = DriverManager.getConnection(System.getenv("JDBC_URL"))) {
            placeOrder(db, args[0], args[1]);
        }
    }
}
